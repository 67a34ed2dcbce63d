#include "lang/condition.h"

#include <string.h>

#include "lang/condition/gaps.h"
#include "lang/condition/tree.h"

static sl_work work_in(sl_arena *arena)
{
    return (sl_work){arena, SL_CONDITION_MAX_STEPS};
}

/* input is NULL when the result is not known yet. */
static int compile(sl_work *work, const char *text, const sl_condition_input *input,
                   const sl_expr **ret, sl_error *err)
{
    if (strlen(text) > SL_CONDITION_MAX_BYTES)
        return sl_error_set(err, -E2BIG, "the condition is longer than 16 KiB");
    *ret = sl_expr_parse(work, text);
    sl_expr_check(work, *ret, input);
    return sl_work_report(work, text, err);
}

int sl_condition_check(const char *text, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_work work = work_in(&arena);
    const sl_expr *tree = NULL;
    return compile(&work, text, NULL, &tree, err);
}

static bool calls(const sl_expr *expr, const char *function)
{
    bool found = expr->kind == SL_EXPR_CALL && strcmp(expr->name, function) == 0;
    for (size_t i = 0; i < expr->parts.count && !found; i++)
        found = calls(expr->parts.items[i], function);
    return found;
}

bool sl_condition_calls(const char *text, const char *function)
{
    SL_AUTO_ARENA arena = {0};
    sl_work work = work_in(&arena);
    const sl_expr *tree = NULL;
    return compile(&work, text, NULL, &tree, NULL) == 0 && calls(tree, function);
}

bool sl_conditions_provide_for(const char *success, const char *failure, sl_condition_input input)
{
    SL_AUTO_ARENA arena = {0};
    sl_gaps *gaps = sl_gaps_of(&arena, input.value);
    const char *const texts[] = {success, failure};
    for (size_t i = 0; i < SL_COUNT(texts); i++) {
        sl_work work = work_in(&arena);
        work.gaps = gaps;
        const sl_expr *tree = NULL;
        if (texts[i] && compile(&work, texts[i], &input, &tree, NULL) == 0)
            sl_expr_evaluate(&work, tree, input.value);
    }
    return sl_gaps_are_provided_for(gaps);
}

int sl_condition_evaluate(sl_arena *arena, const char *text, sl_condition_input input,
                          sl_value *ret, sl_error *err)
{
    sl_work work = work_in(arena);
    const sl_expr *tree = NULL;
    int r = compile(&work, text, &input, &tree, err);
    if (r < 0)
        return r;
    *ret = sl_expr_evaluate(&work, tree, input.value);
    return sl_work_report(&work, text, err);
}

int sl_condition_test(const char *text, sl_condition_input input, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_value value = SL_NIL;
    int r = sl_condition_evaluate(&arena, text, input, &value, err);
    if (r < 0)
        return r;
    if (value.type != SL_TYPE_BOOL)
        return sl_error_set(err, -EINVAL, "it must give true or false, but gives %s",
                            sl_type_name(value.type));
    return value.flag;
}
