/* Input: the bytes of a plugin's reply, to a step and to a measurement that were given a secret;
 * and of a line that it prints. */
#include <string.h>

#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "fuzz.h"
#include "plugin/method.h"

#define SECRET "hunter2"

static void check_reply(fuzz_input *in, const char *name, const json_t *forms)
{
    const sl_method *method = sl_method_find(name);
    SL_AUTO_BUF bytes = {0};
    sl_buf_append(&bytes, in->text, in->length);
    json_auto_t *reply = NULL;
    sl_error err = {""};
    sl_reply_secrets secrets = {forms, .values = {sl_arena_pack(in->arena, "[s]", SECRET)}};
    int r = sl_method_read_reply(method, &bytes, secrets, &reply, &err);
    REQUIRE(!strstr(err.text, SECRET));
    if (fuzz_refused(r, &err))
        return;

    const char *text = sl_arena_own(in->arena, sl_json_dump(reply));
    REQUIRE(sl_utf8_valid(text, strlen(text)));
    /* A router's objects are not redacted. */
    bool is_router = sl_method_kind(method) == &sl_plugin_kinds[SL_ROUTER_PLUGINS];
    REQUIRE(!strstr(is_router ? sl_or(sl_json_str(reply, "message"), "") : text, SECRET));
    REQUIRE(json_string_length(sl_json_at(reply, "message")) <= SL_PLUGIN_MAX_MESSAGE_BYTES);
    REQUIRE(sl_method_kind(method) != &sl_plugin_kinds[SL_STEP_PLUGINS] ||
            sl_json_str(reply, "phase"));
}

void fuzz_one(fuzz_input *in)
{
    json_t *forms = sl_arena_pack(in->arena, "[]");
    sl_redact_learn(forms, sl_arena_pack(in->arena, "[s]", SECRET));
    REQUIRE(!strstr(sl_redact_fragment(in->arena, in->text, forms), SECRET));
    check_reply(in, "StepPlugin/Run", forms);
    check_reply(in, "MetricPlugin/Run", forms);
    check_reply(in, "RouterPlugin/Describe", forms);
    check_reply(in, "RouterPlugin/Route", forms);
}
