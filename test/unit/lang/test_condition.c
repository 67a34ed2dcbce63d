/* Errors and limits. test/e2e/test_languages.py compares values with expr-lang's. */
#include "base/buf.h"
#include "lang/condition.h"
#include "support/check.h"

static const struct row {
    const char *name, *result, *condition;
    int want;
    const char *error;
} rows[] = {
    {"a threshold", "[0.96]", "result[0] >= 0.95", 1},
    {"members", "{ok: true, rate: 0.8}", "result.ok && result.rate >= 0.90", 0},
    {"a predicate in braces", "{rows: [{v: '99'}]}", "all(result.rows, {asFloat(.v) >= 90})", 1},
    {"a guard short-circuits", "[]", "len(result) > 0 && result[0] >= 0.95", 0},
    {"a default for nil", "null", "default(result, 0) < 5", 1},
    {"a default for a missing member", "{}", "default(result.n, 7) == 7 && isNil(result.n)", 1},
    {"an optional chain on nil", "null", "(result?.a.b ?? 1) == 1", 1},
    {"CRLF and comments", "1", "// low\r\nresult < 2 /* and */ &&\r\nresult > 0\r\n", 1},
    {"integers wrap", "0", "9223372036854775807 + 1 < 0", 1},
    {"the least integer's remainder", "0", "(-9223372036854775807 - 1) % -1 == 0", 1},

    {"an empty list", "[]", "result[0] > 1", -EINVAL,
     "column 7: there is no item 0 in a list of 0"},
    {"a misspelt result", "1", "1 < resutl", -EINVAL, "column 5: unknown name resutl"},
    {"an unknown function", "1", "1 < avg(result)", -EINVAL, "column 5: unknown function avg"},
    {"columns count characters", "1", "'é' + 1 == 2", -EINVAL,
     "column 5: cannot apply + to string"},
    {"a later line", "1", "true &&\n  result <", -EINVAL, "line 2, column 11: expected a value"},
    {"one equals sign", "1", "result = 1", -EINVAL, "column 8: expected an operator, not ="},
    {"an open string", "a", "result == 'a", -EINVAL, "column 11: the string has no closing '"},
    {"a bad escape", "a", "result matches '\\d'", -EINVAL, "write a backslash as \\\\"},
    {"a bad pattern", "a", "false && result matches '('", -EINVAL, "regular expression"},
    {"a method", "a", "result.Len() > 0", -EINVAL, "column 8: methods such as Len()"},
    {"a list against a number", "[1]", "result < 1", -EINVAL, "cannot apply < to list and int"},
    {"a bool against a string", "true", "result == 'true'", -EINVAL, "cannot compare bool with"},
    {"a member of nil", "{}", "result.a.b == 1", -EINVAL, "column 10: cannot read b of nil"},
    {"too few arguments", "[]", "all(result)", -EINVAL, "all takes 2 arguments, not 1"},
    {"# outside a predicate", "1", "# > 1", -EINVAL, "# means nothing here"},
    {"?? mixed with another operator", "1", "result ?? 0 < 1", -EINVAL, "put parentheses"},
    {"not a truth value", "1", "result", -EINVAL, "must give true or false, but gives float"},
    {"nothing", "1", " ", -EINVAL, "expected a value, but the condition ends"},

    {"a huge range", "1", "len(1..9999999999) > 0", -E2BIG, "too many steps"},
    {"nested loops", "1", "all(1..999, all(1..999, all(1..999, true)))", -E2BIG, "too many steps"},
    {"a pattern that backtracks", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!",
     "result matches '^(a+)+$'", -EINVAL, "too many steps"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_condition_input input = {
        sl_value_from_json(&arena, sl_arena_json(&arena, yaml(row->result)))};
    sl_error err = {""};
    int r = sl_condition_test(row->condition, input, &err);
    assert_contains(err.text, row->error ? row->error : "");
    assert_int_equal(r, row->want);
}

static const struct flood {
    const char *name, *before, *after;
    int times;
    const char *error;
} floods[] = {
    {"parentheses", "(", ")", 5000, "nested more than 100 deep"},
    {"a long sum", "", "+1", 5000, "nested more than 100 deep"},
    {"a long chain of members", "", ".a", 5000, "nested more than 100 deep"},
    {"operands that are evaluated twice", "(", "?:true)", 40, "too many steps"},
    {"a long text", " ", "", 20000, "longer than 16 KiB"},
};

static void check_flood(void **state)
{
    const struct flood *row = *state;
    SL_AUTO_BUF text = {0};
    for (int i = 0; i < row->times; i++)
        sl_buf_puts(&text, row->before);
    sl_buf_puts(&text, "result");
    for (int i = 0; i < row->times; i++)
        sl_buf_puts(&text, row->after);
    sl_error err;
    assert_int_equal(sl_condition_check(sl_buf_text(&text), &err), -E2BIG);
    assert_contains(err.text, row->error);
}

static const struct gap {
    const char *name, *result, *success, *failure;
    bool provided_for;
} gaps[] = {
    {"no test", "[]", "all(result, # < 1)"},
    {"a length", "[]", "len(result) == 0 || result[0] < 1", NULL, true},
    {"a length in the other condition", "[]", "all(result, # < 1)", "len(result) == 0", true},
    {"a length under another name", "[]", "let all_of = result; len(all_of) == 0", NULL, true},
    {"the length of what a filter leaves", "[]", "let bad = filter(result, # > 5); len(bad) == 0"},
    {"the length of another list", "[[], []]", "len(result[0]) == 0 && all(result[1], # > 9)"},
    {"a list that is not read", "[[], []]", "len(result[0]) == 0 || result[1][0] > 9", NULL, true},
    {"the length of each", "[[], []]", "all(result, len(#) == 0 || #[0] < 1)", NULL, true},
    {"a test for nil beside a list", "{a: []}", "isNil(result.b) && all(result.a, # < 1)"},
    {"a comparison with nil", "null", NULL, "nil == result", true},
    {"a comparison with a number", "null", NULL, "result == 0"},
};

static void check_gap(void **state)
{
    const struct gap *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_condition_input input = {
        sl_value_from_json(&arena, sl_arena_json(&arena, yaml(row->result)))};
    assert_int_equal(sl_conditions_provide_for(row->success, row->failure, input),
                     row->provided_for);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(floods, check_flood) + RUN_ROWS(gaps, check_gap);
}
