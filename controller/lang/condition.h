/* condition.h: the expressions in a metric's successCondition and failureCondition, a part of
 * expr-lang that docs/conditions.md describes. Errors begin "column N: ". */
#pragma once

#include "base/error.h"
#include "lang/value.h"

/* Past these, or nested deeper than SL_VALUE_MAX_DEPTH, a condition fails at once with -E2BIG. */
#define SL_CONDITION_MAX_BYTES (16 * SL_KIB)
#define SL_CONDITION_MAX_STEPS 1000000

/* What a condition sees as `result`. */
typedef struct sl_condition_input {
    sl_value value;
    bool numbers; /* a list declared to hold floats, so comparing one with text is an error */
} sl_condition_input;

/* Finds the errors that do not depend on the result: syntax, names and types. */
int sl_condition_check(const char *text, sl_error *err);

/* Whether it is well formed and calls that function anywhere. */
bool sl_condition_calls(const char *text, const char *function);

/* Whether a metric's conditions provide for this input, which lacks data. Between them they must
 * take len() of each empty list of it that they read, and test at least one such list, or one nil
 * with default(), isNil(), ?? or a comparison. Either may be NULL. */
bool sl_conditions_provide_for(const char *success, const char *failure, sl_condition_input input);

/* *ret may be of any type, and lives in the arena. */
int sl_condition_evaluate(sl_arena *arena, const char *text, sl_condition_input input,
                          sl_value *ret, sl_error *err);

/* 1 for true and 0 for false. Any other value is an error. */
int sl_condition_test(const char *text, sl_condition_input input, sl_error *err);
