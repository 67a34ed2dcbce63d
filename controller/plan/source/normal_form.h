/* normal_form.h: parts of an Application without the empty members that Go programs add and drop
 * when they write it back. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* A new reference; NULL for NULL. */
json_t *sl_normal_form(const json_t *value);
bool sl_same_normal_form(const json_t *a, const json_t *b);

/* The `source` or `sources` of a spec, a sync or a status entry, with a list of one taken as that
 * source. NULL if it has none. */
const json_t *sl_sources_in(const json_t *holder);
