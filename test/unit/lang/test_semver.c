#include "base/text.h"
#include "lang/semver.h"
#include "support/check.h"

static const struct choice {
    const char *name, *constraint, *tags;
    const char *want; /* NULL for none */
} choices[] = {
    {"tilde keeps the minor", "~1.2", "1.2.0 1.2.10 1.2.9 1.3.0", "1.2.10"},
    {"a space may follow the sign", "~ 0.1", "0.1.4 0.2.0", "0.1.4"},
    {"caret keeps the major", "^1.2", "1.1.0 1.9.0 2.0.0", "1.9.0"},
    {"caret keeps the minor below 1", "^0.2.3", "0.2.9 0.3.0", "0.2.9"},
    {"caret keeps the patch below 0.1", "^0.0.3", "0.0.3 0.0.4", "0.0.3"},
    {"a wildcard", "1.x", "1.7.0 2.0.0", "1.7.0"},
    {"a partial version is a series", "1.2", "1.2.5 1.3.0", "1.2.5"},
    {"terms joined by a comma", ">=1.0.0, <1.5, !=1.4.0", "1.3.0 1.4.0 1.5.0", "1.3.0"},
    {"alternatives", "~1.0 || ~3.0", "1.0.1 2.0.0 3.1.0", "1.0.1"},
    {"a hyphen includes the whole last series", "1.2 - 1.4", "1.4.7 1.5.0", "1.4.7"},
    {"above a series", ">1.2", "1.2.9", NULL},
    {"prereleases are left out", "*", "1.0.0 2.0.0-rc.1", "1.0.0"},
    {"one term can admit prereleases", ">=1.0.0-0 <3", "1.0.0 2.0.0-rc.1", "2.0.0-rc.1"},
    {"but only for its alternative", "~1.0.0-0 || ^2", "1.0.0 2.1.0-rc.1", "1.0.0"},
    {"prerelease numbers are numbers", ">0.0.0-0", "1.0.0-rc.10 1.0.0-rc.9", "1.0.0-rc.10"},
    {"a longer prerelease is later", ">0.0.0-0", "1.0.0-a.1 1.0.0-a 1.0.0-9", "1.0.0-a.1"},
    {"a v is kept", "^1", "v1.16.2", "v1.16.2"},
    {"the fullest spelling wins a tie", "*", "2 v2.0.0 2.0.0 2.0", "2.0.0"},
    {"build metadata breaks ties alone", "*", "1.0.0+b9 1.0.0+b10", "1.0.0+b10"},
    {"other tags are skipped", "*", "latest sha256-ab.sig 1.2.3.4 1.0.0-01 0.1.0", "0.1.0"},
    {"a number past 64 bits is no version", "*", "18446744073709551616.0.0", NULL},
};

static void check_choice(void **state)
{
    const struct choice *row = *state;
    SL_AUTO_ARENA arena = {0};
    const sl_constraint *constraint = NULL;
    assert_int_equal(sl_constraint_parse(&arena, row->constraint, &constraint, NULL), 0);
    sl_strings versions = sl_semver_sort(&arena, sl_split(&arena, row->tags, ' '));
    assert_string_equal(sl_or(sl_constraint_first(constraint, versions), "none"),
                        sl_or(row->want, "none"));
}

static const struct mistake {
    const char *name, *constraint;
} mistakes[] = {
    {"nothing", ""},
    {"a word", "latest"},
    {"a sign alone", ">="},
    {"terms run together", ">1<2"},
    {"a comma at the end", "1.2,"},
    {"an empty alternative", "1 ||"},
    {"a hyphen with no end", "1 - "},
    {"a sign on a hyphen range", ">1 - 2"},
    {"four parts", "1.2.3.4"},
};

static void check_mistake(void **state)
{
    const struct mistake *row = *state;
    SL_AUTO_ARENA arena = {0};
    const sl_constraint *constraint = NULL;
    sl_error err;
    assert_int_equal(sl_constraint_parse(&arena, row->constraint, &constraint, &err), -EINVAL);
    assert_contains(err.text, "is not a version constraint");
}

int main(void)
{
    return RUN_ROWS(choices, check_choice) + RUN_ROWS(mistakes, check_mistake);
}
