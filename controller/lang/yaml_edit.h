/* yaml_edit.h: changes one scalar in YAML or JSON text, and no other byte. The text is UTF-8.
 *
 * A path is a JSON array of keys and indexes: ["spec", "sources", 1, "targetRevision"]. Documents
 * count from 0. A value that comes from an alias or a merge is not written at its path, and so is
 * not found. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* For each document, the text of the scalar at the path, or NULL. */
int sl_yaml_find(sl_arena *arena, const sl_buf *text, const json_t *path, sl_strings *ret,
                 sl_error *err);

/* Appends the changed text to `out`. The scalar keeps its style, but gains quotes if it would no
 * longer be read as a string. */
int sl_yaml_edit(const sl_buf *text, size_t document, const json_t *path, const char *value,
                 sl_buf *out, sl_error *err);
