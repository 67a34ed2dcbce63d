/* Input: three versions, a line each, then a constraint. */
#include "base/text.h"
#include "fuzz.h"
#include "lang/semver.h"

static int order(const sl_semver *a, const sl_semver *b)
{
    int sign = sl_semver_compare(a, b);
    return (sign > 0) - (sign < 0);
}

static void check_order(const sl_semver *a, const sl_semver *b, const sl_semver *c)
{
    REQUIRE(order(a, a) == 0);
    REQUIRE(order(a, b) == -order(b, a));
    REQUIRE(order(a, b) != order(b, c) || order(a, c) == order(a, b));
}

void fuzz_one(fuzz_input *in)
{
    sl_strings texts = {0};
    sl_semver versions[3];
    bool valid = true;
    for (size_t i = 0; i < SL_COUNT(versions); i++) {
        *SL_PUSH(in->arena, texts) = fuzz_line(in);
        valid &= sl_semver_parse(texts.items[i], &versions[i]);
    }
    if (valid)
        check_order(&versions[0], &versions[1], &versions[2]);

    const sl_constraint *constraint = NULL;
    sl_error err = {""};
    if (fuzz_refused(sl_constraint_parse(in->arena, in->text, &constraint, &err), &err)) {
        REQUIRE(!sl_range_parse(in->arena, in->text));
        return;
    }

    /* No allowed version is newer than the one that is chosen. */
    sl_semver chosen;
    bool found =
        sl_semver_parse(sl_constraint_first(constraint, sl_semver_sort(in->arena, texts)), &chosen);
    for (size_t i = 0; valid && i < SL_COUNT(versions); i++)
        if (sl_constraint_allows(constraint, &versions[i]))
            REQUIRE(found && order(&chosen, &versions[i]) >= 0);
}
