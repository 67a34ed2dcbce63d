/* Input: an object as JSON on one line, then a Lua script. */
#include "lang/script.h"
#include "base/json.h"
#include "fuzz.h"

void fuzz_one(fuzz_input *in)
{
    json_t *object = sl_arena_json(in->arena, sl_json_load(fuzz_line(in)));
    sl_script_output output;
    sl_error err = {""};
    int r = sl_script_run(in->arena, (sl_script_input){in->text, object}, &output, &err);
    if (fuzz_refused(r, &err))
        REQUIRE(!output.fields);
    REQUIRE(output.steps <= SL_SCRIPT_MAX_STEPS);
}
