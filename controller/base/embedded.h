/* embedded.h: text files that the build puts into the program, with sluice_embed(). */
#pragma once

/* A table of them is sorted by name, and ends with {0}. */
typedef struct sl_embedded {
    const char *name, *text;
} sl_embedded;
