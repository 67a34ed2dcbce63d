/* tree.h: a parsed JSONPath, shared by its parser and its search. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lang/jsonpath.h"

typedef enum sl_jsonpath_kind {
    SL_JSONPATH_MEMBER,
    SL_JSONPATH_CHILDREN,
    SL_JSONPATH_DESCENT, /* the value and every container below it */
    SL_JSONPATH_SLICE,
    SL_JSONPATH_FILTER,
} sl_jsonpath_kind;

/* A comparison is the set of outcomes that satisfy it. */
enum {
    SL_JSONPATH_LESS = 1,
    SL_JSONPATH_EQUAL = 2,
    SL_JSONPATH_GREATER = 4,
    SL_JSONPATH_UNLIKE = 8, /* different, in no order */
};

/* One side of a filter: a literal, or else a path from the element. */
typedef struct sl_jsonpath_operand {
    json_t *literal;
    const sl_jsonpath *path;
} sl_jsonpath_operand;

typedef struct sl_jsonpath_selector {
    sl_jsonpath_kind kind;
    const char *name;       /* MEMBER */
    int64_t from, to, step; /* SLICE; negative bounds count from the end */
    sl_jsonpath_operand left, right;
    unsigned comparison; /* FILTER; 0 asks only that `left` exists */
} sl_jsonpath_selector;

/* Its matches are those of each selector in turn. */
typedef struct sl_jsonpath_segment {
    SL_LIST(sl_jsonpath_selector) selectors;
    int end; /* in the text */
} sl_jsonpath_segment;

struct sl_jsonpath {
    const char *text;
    SL_LIST(sl_jsonpath_segment) segments;
};
