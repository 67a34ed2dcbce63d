#include "plugin/method.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/redact.h"
#include "base/text.h"
#include "lang/outputs.h"
#include "pass/effect.h"
#include "plugin/message.h"
#include "plugin/router_reply.h"
#include "plugin/state.h"
#include "sluice/plugin/v1/plugin.pb-c.h"

/* A shorter number, such as a count, could equal a secret by chance. */
#define MIN_SECRET_DIGITS 8

#define MESSAGES(name)                                                                             \
    &sluice__plugin__v1__##name##_request__descriptor,                                             \
        &sluice__plugin__v1__##name##_response__descriptor

static const sl_method methods[] = {
    {SL_INIT_PLUGIN, MESSAGES(init_plugin)},
    {"StepPlugin/Validate", MESSAGES(validate), .optional = true},
    {"StepPlugin/Run", MESSAGES(step)},
    {"StepPlugin/Terminate", MESSAGES(step), .optional = true},
    {"StepPlugin/Abort", MESSAGES(step), .optional = true},
    {"MetricPlugin/Validate", MESSAGES(validate), .optional = true},
    {"MetricPlugin/Run", MESSAGES(metric)},
    {"MetricPlugin/Resume", MESSAGES(metric)},
    {"MetricPlugin/Terminate", MESSAGES(metric), .optional = true},
    {"MetricPlugin/GarbageCollect", MESSAGES(garbage_collect), .optional = true},
    {"RouterPlugin/Validate", MESSAGES(validate), .optional = true},
    {"RouterPlugin/Describe", MESSAGES(describe), .check = sl_router_check_description},
    {"RouterPlugin/Route", MESSAGES(route), .check = sl_router_check_objects},
};

const sl_method *sl_method_find(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(methods); i++)
        if (sl_equal(methods[i].name, name))
            return &methods[i];
    return NULL;
}

const sl_plugin_kind *sl_method_kind(const sl_method *method)
{
    SL_AUTO_FREE char *service = sl_strndup(method->name, strcspn(method->name, "/"));
    return sl_plugin_kind_of_service(service);
}

static int check_outcome(const sl_method *method, json_t *reply, sl_error *err)
{
    if (!protobuf_c_message_descriptor_get_field_by_name(method->response, "phase"))
        return 0;
    int r = sl_method_kind(method)->check_outcome(reply, err);
    if (r != -ENODATA || !method->optional)
        return r;
    sl_json_set_str(reply, "phase", "PHASE_SUCCESSFUL");
    return 0;
}

static int check_size(const char *field, size_t size, sl_error *err)
{
    if (size <= SL_PLUGIN_MAX_STATE_BYTES)
        return 0;
    return sl_error_set(err, -EBADMSG, "%s: larger than the limit of %zu KiB", field,
                        SL_PLUGIN_MAX_STATE_BYTES / SL_KIB);
}

/* For a field that holds JSON as text. Secrets are hidden in its values rather than in the text, so
 * that it stays JSON. *ret is NULL if the field is absent. */
static int read_embedded(sl_arena *arena, json_t *reply, const char *field, const json_t *forms,
                         json_t **ret, sl_error *err)
{
    const char *text = sl_json_str(reply, field);
    *ret = NULL;
    if (!text)
        return 0;

    /* The parser's error quotes a piece of the text, which may be a part of a secret. */
    if (sl_json_parse(text, strlen(text), ret, json_array_size(forms) ? NULL : err) < 0)
        return json_array_size(forms) ? sl_error_set(err, -EBADMSG, "%s: not valid JSON", field)
                                      : sl_error_wrap(err, -EBADMSG, "%s: not valid JSON", field);
    json_t *clean = sl_redact_json(arena, sl_arena_json(arena, *ret), forms);
    /* The parser drops the first of two equal keys, so a secret may be in the text and not in the
     * value. */
    if (!json_equal(clean, *ret) || !sl_equal(sl_redact(arena, text, forms), text))
        sl_json_set_str(reply, field, sl_arena_own(arena, sl_json_dump(clean)));
    *ret = clean;
    return 0;
}

/* A copy in which each number that is a secret has become SL_REDACTED. */
static json_t *hide_numbers(sl_arena *arena, json_t *value, const json_t *forms)
{
    if (json_is_number(value)) {
        const char *text = sl_json_plain(arena, value);
        bool secret = strlen(text) >= MIN_SECRET_DIGITS &&
                      sl_equal(sl_redact_message(arena, text, forms), SL_REDACTED);
        return secret ? sl_arena_json(arena, json_string(SL_REDACTED)) : value;
    }
    json_t *copy = sl_arena_json(arena, json_copy(value)), *member;
    SL_JSON_EACH (item, value)
        json_array_set(copy, item_index, hide_numbers(arena, item, forms));
    const char *key;
    json_object_foreach (value, key, member)
        json_object_set(copy, key, hide_numbers(arena, member, forms));
    return copy;
}

static int read_status(sl_arena *arena, json_t *reply, sl_reply_secrets secrets, sl_error *err)
{
    const char *text = sl_arena_strdup(arena, sl_json_str(reply, "status_json"));
    json_t *status = NULL;
    int r = check_size("status_json", strlen(sl_or(text, "")), err);
    if (r == 0)
        r = read_embedded(arena, reply, "status_json", secrets.own, &status, err);
    if (r < 0 || !status)
        return r;
    if (!json_is_object(status))
        return sl_error_set(err, -EBADMSG, "status_json: must be a JSON object");
    if (sl_json_is_deeper_than(status, SL_PLUGIN_MAX_STATE_DEPTH))
        return sl_error_set(err, -EBADMSG, "status_json: nested more than %d deep",
                            SL_PLUGIN_MAX_STATE_DEPTH);

    json_t *exact = sl_arena_json(arena, sl_json_load(text));
    json_t *clean = hide_numbers(arena, status, secrets.own);
    if (sl_plugin_state_mask(arena, exact, clean, secrets.values, err) < 0)
        return sl_error_wrap(err, -EBADMSG, "status_json");
    if (!json_equal(clean, exact))
        sl_json_set_str(reply, "status_json", sl_arena_own(arena, sl_json_dump(clean)));
    return 0;
}

static int read_map(sl_arena *arena, json_t *reply, const char *field, const json_t *forms,
                    sl_error *err)
{
    json_t *map = json_object_get(reply, field), *value;
    const char *key;
    size_t size = 0;
    json_object_foreach (map, key, value)
        size += strlen(key) + json_string_length(value);
    int r = check_size(field, size, err);
    if (r == 0 && map)
        json_object_set(reply, field, sl_redact_json(arena, map, forms));
    return r;
}

static int read_metadata(sl_arena *arena, json_t *reply, sl_reply_secrets secrets, sl_error *err)
{
    json_t *exact = sl_arena_json(arena, json_copy(sl_json_at(reply, "metadata")));
    int r = read_map(arena, reply, "metadata", secrets.own, err);
    /* Only a measurement that is under way is shown to its plugin again. */
    if (r < 0 || !exact || !sl_equal(sl_json_str(reply, "phase"), "PHASE_RUNNING"))
        return r;
    r = sl_plugin_state_mask(arena, exact, sl_json_at(reply, "metadata"), secrets.values, err);
    return r < 0 ? sl_error_wrap(err, r, "metadata") : 0;
}

static int read_outputs(sl_arena *arena, json_t *reply, sl_reply_secrets secrets, sl_error *err)
{
    json_t *exact = sl_arena_json(arena, json_copy(sl_json_at(reply, "outputs"))), *value;
    int r = read_map(arena, reply, "outputs", secrets.own, err);
    if (r < 0)
        return r;
    const char *name;
    json_object_foreach (exact, name, value) {
        const char *shown = sl_redact(arena, name, secrets.own);
        if (!*shown || shown[sl_output_name_length(shown)])
            return sl_error_set(err, -EBADMSG,
                                "outputs: the name \"%.64s\" must be letters, digits, \"-\" and "
                                "\"_\", and hold no Secret",
                                shown);
        if (!json_equal(value, sl_json_at(reply, "outputs", name)))
            sl_json_set_str(sl_json_ensure(reply, "masked_outputs"), name,
                            sl_mask(arena, value, secrets.values));
    }
    return 0;
}

/* Text that only people read. It is redacted before it is clipped, which could cut a secret in two.
 */
static const char *clean_words(sl_arena *arena, const json_t *text, sl_reply_secrets secrets,
                               size_t limit)
{
    const char *words = sl_redact_message(arena, sl_or(json_string_value(text), ""), secrets.own);
    return sl_arena_clip(arena, sl_redact(arena, words, secrets.all), limit);
}

static void read_words(sl_arena *arena, json_t *holder, const char *const *keys,
                       sl_reply_secrets secrets)
{
    for (; *keys; keys++)
        sl_json_set_str(
            holder, *keys,
            clean_words(arena, sl_json_at(holder, *keys), secrets, SL_PLUGIN_MAX_MESSAGE_BYTES));
}

static void read_texts(sl_arena *arena, json_t *reply, sl_reply_secrets secrets)
{
    json_t *text = json_object_get(reply, "text");
    if (text)
        json_object_set(reply, "text", sl_redact_json(arena, text, secrets.own));
    read_words(arena, reply, SL_STRINGS("message", "type", "version"), secrets);

    json_t *problems = sl_json_at(reply, "problems");
    while (json_array_size(problems) > SL_PLUGIN_MAX_PROBLEMS)
        json_array_remove(problems, json_array_size(problems) - 1);
    SL_JSON_EACH (problem, problems)
        read_words(arena, problem, SL_STRINGS("field", "message"), secrets);

    json_t *log = sl_json_at(reply, "log"), *last = sl_arena_json(arena, json_array());
    SL_JSON_EACH (line, log)
        if (line_index + SL_STEP_LOG_LINES >= json_array_size(log))
            json_array_append_new(last, sl_json_text(clean_words(arena, line, secrets,
                                                                 SL_PLUGIN_MAX_LOG_LINE_BYTES)));
    sl_json_set(reply, "log", last);
}

int sl_method_read_reply(const sl_method *method, const sl_buf *bytes, sl_reply_secrets secrets,
                         json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    json_auto_t *reply = NULL;
    json_t *value = NULL;
    if (sl_message_decode(method->response, sl_buf_text(bytes), bytes->length, &reply, err) < 0 ||
        check_outcome(method, reply, err) < 0 || (method->check && method->check(reply, err) < 0) ||
        read_status(&arena, reply, secrets, err) < 0 ||
        read_embedded(&arena, reply, "json", secrets.own, &value, err) < 0 ||
        read_metadata(&arena, reply, secrets, err) < 0 ||
        read_outputs(&arena, reply, secrets, err) < 0 ||
        read_map(&arena, reply, "result_metadata", secrets.own, err) < 0)
        return sl_error_wrap(err, -EBADMSG, "invalid reply to %s", method->name);
    read_texts(&arena, reply, secrets);
    *ret = json_incref(reply);
    return 0;
}
