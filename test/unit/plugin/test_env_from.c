#include "base/json.h"
#include "base/text.h"
#include "plugin/env_from.h"
#include "support/check.h"

#define SECRETS                                                                                    \
    "{a: {data: {Z: eg==, B: YgE=, E: ''}}, b: {data: {B: Yg==}}, bare: {}, nul: {data: {K: "      \
    "YQBi}}}"

static const struct row {
    const char *name;
    sl_env_source sources[2];
    const char *env, *values, *problem;
} rows[] = {
    {"keys come in order, and Secrets as listed",
     {{"b", "X_"}, {"a", ""}},
     "X_B=b B=b\x01 E= Z=z",
     "[b, \"b\\x01\", '', z]"},
    {"a Secret with no data", {{"bare", ""}}, "", "[]"},
    {"a missing Secret", {{"b", ""}, {"c", ""}}, "", "[]", "envFrom: there is no Secret \"c\""},
    {"a missing Secret that is optional", {{"c", "", true}, {"b", ""}}, "B=b", "[b]"},
    {"a zero byte", {{"nul", ""}}, "", "[]", "key \"K\" of Secret \"nul\" holds a zero byte"},
};

static json_t *find(const char *name, void *secrets)
{
    return json_incref(json_object_get(secrets, name));
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *secrets = yaml(SECRETS);
    sl_plugin_spec entry = {0};
    for (size_t i = 0; i < SL_COUNT(row->sources) && row->sources[i].secret; i++)
        *SL_PUSH(&arena, entry.env_from) = row->sources[i];
    sl_plugin_spec before = entry;

    sl_env_from_read(&arena, &entry, find, secrets);
    assert_string_equal(sl_join(&arena, entry.secret_env, " "), row->env);
    assert_json(sl_env_from_secrets(&arena, &entry), row->values);
    if (row->problem)
        assert_contains(entry.env_problem, row->problem);
    else
        assert_null(entry.env_problem);
    assert_int_equal(sl_plugin_spec_same_process(&before, &entry), !*row->env && !row->problem);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
