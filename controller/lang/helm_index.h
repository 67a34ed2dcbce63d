/* helm_index.h: one chart's entries in a Helm repository's index.yaml. A public index has millions
 * of values, so it is read as a stream and never built. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct sl_index_entry {
    const char *version, *url;
    const char *digest; /* "sha256:...", or NULL if the index has none */
} sl_index_entry;

typedef SL_LIST(sl_index_entry) sl_index_entries;

/* Fails with -EBADMSG if the text is not a whole index, and -ENOENT if the chart is not in it. */
int sl_helm_index_read(sl_arena *arena, const char *text, size_t length, const char *chart,
                       sl_index_entries *ret, sl_error *err);
