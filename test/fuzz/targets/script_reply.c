/* Input: what a script printed last, and wrote to one of its files. Whatever is accepted must be a
 * reply that the protocol can carry. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"
#include "plugin/message.h"
#include "plugin/script_call.h"

static void read_as(sl_arena *arena, const char *name, const sl_script_result *result)
{
    const sl_method *method = sl_method_find(name);
    json_t *reply = NULL;
    sl_error err = {""};
    SL_AUTO_BUF bytes = {0};
    if (!fuzz_refused(sl_script_reply(arena, method, NULL, result, &reply, &err), &err))
        REQUIRE(sl_message_encode(method->response, reply, &bytes, &err) == 0);
}

void fuzz_one(fuzz_input *in)
{
    if (!sl_utf8_valid(in->text, strlen(in->text)))
        return;
    json_t *lines = sl_arena_pack(in->arena, "[s]", in->text);
    read_as(in->arena, "StepPlugin/Validate", &(sl_script_result){10, .printed = lines});
    read_as(in->arena, "MetricPlugin/Run", &(sl_script_result){0, .last_line = in->text});
    for (size_t i = 0; i < SL_SCRIPT_FILE_COUNT; i++) {
        sl_script_result result = {11, .last_line = in->text, .log = lines};
        result.files[i] = in->text;
        read_as(in->arena, "StepPlugin/Run", &result);
        read_as(in->arena, "MetricPlugin/Resume", &result);
    }
}
