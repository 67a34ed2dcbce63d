/* jsonpath.h: JSONPath as kubectl writes it: {$.items[?(@.name == "web")].ready}
 *
 * A path is one expression in braces, made of .name, ['name'], .*, .., [n], [from:to:step], [*],
 * unions such as [0,2], and filters that compare or test for presence. kubectl's templates (text
 * around the braces, `range`) are refused. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"

#define SL_JSONPATH_MAX_LENGTH 1024
#define SL_JSONPATH_MAX_DEPTH 8        /* of filters within filters */
#define SL_JSONPATH_MAX_VISITS 4000000 /* values that one search may look at */

typedef struct sl_jsonpath sl_jsonpath;

/* *ret lives in the arena. */
int sl_jsonpath_parse(sl_arena *arena, const char *text, const sl_jsonpath **ret, sl_error *err);

/* *ret is a new array of the matches, never empty. When there is none, fails with -ENOENT and
 * quotes the path up to the part that found nothing. */
int sl_jsonpath_find(const sl_jsonpath *path, json_t *document, json_t **ret, sl_error *err);
