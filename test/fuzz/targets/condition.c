/* Input: a condition on one line, then the result as JSON. */
#include "lang/condition.h"
#include "fuzz.h"

void fuzz_one(fuzz_input *in)
{
    const char *text = fuzz_line(in);
    json_t *result = fuzz_json(in);
    sl_condition_input input = {result ? sl_value_from_json(in->arena, result) : SL_NIL};
    sl_error err = {""};
    bool faulty = fuzz_refused(sl_condition_check(text, &err), &err);

    sl_value value = SL_NIL;
    if (!fuzz_refused(sl_condition_evaluate(in->arena, text, input, &value, &err), &err))
        /* What `sluice lint` refuses must never decide a release. */
        REQUIRE(value.type != SL_TYPE_ANY && (!faulty || value.type != SL_TYPE_BOOL));
}
