/* value_files.h: the files that a source's `helm` options name. */
#pragma once

#include "source/render/tree.h"

/* The content of "values.yaml", "/from/the/root.yaml", "$ref/in/another/source.yaml" or a URL.
 * Fails with -ENOENT only if a file in a source is missing. */
int sl_value_file_read(const sl_tree *tree, const char *name, sl_buf *ret, sl_error *err);

/* The names that an entry of `valueFiles` stands for: itself, or the files that it matches as a
 * pattern, but for those that another entry names. Fails with -ENOENT if it matches none. */
int sl_value_files_match(const sl_tree *tree, const json_t *entries, const char *entry,
                         sl_strings *ret, sl_error *err);
