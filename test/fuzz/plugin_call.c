#include "plugin_call.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "methods.h"
#include "plugin/message.h"
#include "plugin/method.h"

#define TIME_LEFT_MS 30000

static json_t *dumped(const json_t *value)
{
    SL_AUTO_FREE char *text = sl_json_dump(value);
    return json_string(text);
}

static void dump_json_fields(json_t *message)
{
    const char *key;
    json_t *value;
    json_object_foreach (message, key, value) {
        if (sl_equal(key, "objects_json")) {
            SL_JSON_EACH (object, value)
                json_array_set_new(value, object_index, dumped(object));
        } else if (sl_ends_with(key, "json")) {
            json_object_set_new(message, key, dumped(value));
        } else {
            dump_json_fields(value);
        }
    }
    SL_JSON_EACH (element, message)
        dump_json_fields(element);
}

static bool invoke(const sluice_plugin *plugin, const char *path, const sl_buf *request,
                   sl_buf *out)
{
    const sluice__method *method = sluice__method_find(plugin, grpc_slice_from_static_string(path));
    if (!method)
        return false;
    sluice_call call;
    sluice__call_init(&call, plugin, TIME_LEFT_MS);
    grpc_slice bytes = grpc_slice_from_static_buffer(sl_buf_text(request), request->length), reply;
    bool answered = sluice__method_invoke(method, &call, bytes, &reply) == GRPC_STATUS_OK;
    if (answered) {
        sl_buf_append(out, (const char *)GRPC_SLICE_START_PTR(reply), GRPC_SLICE_LENGTH(reply));
        grpc_slice_unref(reply);
    }
    sluice__call_done(&call);
    return answered;
}

json_t *fuzz_call_plugin(sl_arena *arena, const sluice_plugin *plugin, const char *name,
                         const json_t *request)
{
    const sl_method *method = sl_method_find(name);
    json_t *message = sl_arena_json(arena, json_deep_copy(request)), *reply = NULL;
    dump_json_fields(message);
    SL_AUTO_BUF sent = {0}, received = {0};
    sl_error err = {""};
    if (!message || fuzz_refused(sl_message_encode(method->request, message, &sent, &err), &err) ||
        !invoke(plugin, sl_arena_format(arena, "/sluice.plugin.v1.%s", name), &sent, &received))
        return NULL;
    fuzz_refused(sl_method_read_reply(method, &received, (sl_reply_secrets){0}, &reply, &err),
                 &err);
    return sl_arena_json(arena, reply);
}

json_t *fuzz_validate_request(sl_arena *arena, const json_t *request)
{
    return sl_arena_pack(arena, "{s:O*, s:O*}", "resource", sl_json_at(request, "resource"),
                         "config_json", sl_json_at(request, "config_json"));
}
