/* image.h: an image override, as kustomize spells it: [NAME=]IMAGE[:TAG][@DIGEST]. */
#pragma once

#include "base/arena.h"

/* What was not written is NULL. */
typedef struct sl_image {
    const char *name; /* NAME, or else IMAGE */
    const char *new_name, *tag, *digest;
} sl_image;

sl_image sl_image_parse(sl_arena *arena, const char *text);
