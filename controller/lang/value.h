/* value.h: the values that conditions and templates compute with. They are JSON's, but integers and
 * floats differ as they do in Go, and floats may be NaN or infinite. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

typedef enum sl_type {
    SL_TYPE_NIL,
    SL_TYPE_BOOL,
    SL_TYPE_INT,
    SL_TYPE_FLOAT,
    SL_TYPE_STRING,
    SL_TYPE_LIST,
    SL_TYPE_MAP,
    SL_TYPE_ANY, /* not yet known; no value has it */
} sl_type;

/* Copies of a list or a map share its contents. */
typedef struct sl_value {
    sl_type type;
    union {
        bool flag;
        int64_t integer;
        double real;
        const char *text;
        struct sl_values *list;
        struct sl_members *map;
    };
} sl_value;

typedef struct sl_values {
    sl_value *items;
    size_t count;
} sl_values;

typedef struct sl_member {
    const char *key;
    sl_value value;
} sl_member;

typedef struct sl_members {
    sl_member *items; /* sorted by key */
    size_t count;
    bool of_strings; /* like Go's map[string]string, where a missing key gives "" */
} sl_members;

#define SL_NIL ((sl_value){SL_TYPE_NIL})
#define SL_BOOL(x) ((sl_value){SL_TYPE_BOOL, .flag = (x)})
#define SL_INT(x) ((sl_value){SL_TYPE_INT, .integer = (int64_t)(x)})
#define SL_FLOAT(x) ((sl_value){SL_TYPE_FLOAT, .real = (x)})
#define SL_STRING(x) ((sl_value){SL_TYPE_STRING, .text = (x)})

/* ---- One evaluation: its memory, what it may still spend, and its first error.
 *
 * After an error every function here gives up at once, so callers need check only where they loop.
 * Whatever takes time or memory costs steps, which is what keeps both bounded. */

#define SL_VALUE_MAX_DEPTH 100
#define SL_VALUE_MAX_BYTES SL_MIB /* of one string */
#define SL_BYTES_PER_STEP 64

typedef struct sl_work {
    sl_arena *arena;
    int64_t steps; /* that are left */
    int depth;
    size_t at;       /* the offset in the source that is being worked on; an error freezes it */
    int code;        /* 0, -EINVAL, or -E2BIG past a limit */
    const char *why; /* when code is not 0 */
    struct sl_gaps *gaps; /* optional, for a condition: see condition/gaps.h */
} sl_work;

/* Records the error, unless there is one already. Returns nil. */
sl_value sl_work_set_error(sl_work *work, const char *format, ...) SL_PRINTF(2, 3);
void sl_work_at(sl_work *work, size_t offset);
/* These four say whether the work may go on. */
bool sl_spend(sl_work *work, size_t steps);
/* Checks the length of a string that is growing. */
bool sl_work_fits(sl_work *work, size_t length);
/* Pays for a string of this length, before it is made. */
bool sl_spend_bytes(sl_work *work, size_t length);
/* Each call that returns true is paired with sl_ascend(). */
bool sl_descend(sl_work *work);
void sl_ascend(sl_work *work);
/* Returns the error's code, and gives its text as "line 2, column 7: why"; the line is left out if
 * the source has only one. */
int sl_work_report(const sl_work *work, const char *source, sl_error *err);

/* ---- Making values. */

sl_value sl_string_copy(sl_work *work, const char *bytes, size_t length);
/* Empties the buffer. */
sl_value sl_string_take(sl_work *work, sl_buf *buf);
sl_value sl_list_new(sl_work *work);
void sl_list_add(sl_work *work, sl_value list, sl_value item);
/* The items from `from` up to `to`, which must lie within the list. */
sl_value sl_list_slice(sl_work *work, sl_value list, size_t from, size_t to);
sl_value sl_members_new(sl_work *work);
void sl_members_put(sl_work *work, sl_value map, const char *key, sl_value value);
void sl_members_remove(sl_work *work, sl_value map, const char *key);
/* NULL if there is none. Valid until the map changes. */
const sl_value *sl_members_get(sl_value map, const char *key);

/* Every number becomes a float, as when Go decodes JSON. Strings are borrowed. It costs no steps,
 * since the caller has bounded the JSON. */
sl_value sl_value_from_json(sl_arena *arena, json_t *json);

/* ---- Reading them. */

const char *sl_type_name(sl_type type);
bool sl_type_is_number(sl_type type);
/* Of an integer or a float. */
double sl_value_real(sl_value number);
/* Of an integer or a float, towards zero. INT64_MIN if it does not fit, as Go gives on amd64. */
int64_t sl_value_integer(sl_value number);
/* Deep. With `loose`, 1 equals 1.0. */
bool sl_value_equal(sl_work *work, sl_value a, sl_value b, bool loose);
