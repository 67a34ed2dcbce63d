/* Each change of phase is an event, and a notice to the receivers in the controller's ConfigMap.
 * Notices wait in the status until they are delivered, so a restart may repeat one but loses none.
 * A release never waits for them. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/yaml.h"
#include "model/meta.h"
#include "model/post.h"
#include "plan/appset/run.h"

#define CONFIG_KEY "notifications"
#define MEMO "delivery"
#define MAX_NOTICES 20
#define MAX_MESSAGE_BYTES 1024
#define MAX_TRIES 5

typedef struct receiver {
    const char *name, *url;
    bool slack;
    sl_strings phases; /* empty for all */
    json_t *headers;
} receiver;

typedef SL_LIST(receiver) receivers;

/* A string, or {secretKeyRef: {name, key}} for a Secret in the home namespace. */
static const char *read_secret_or_text(sl_pass *pass, sl_field *field)
{
    if (!json_is_object(field->value))
        return sl_field_required(field, NULL);
    sl_field_only(field, SL_STRINGS("secretKeyRef"));
    sl_field *ref = sl_field_at(field, "secretKeyRef");
    const char *name = sl_field_required(ref, "name"), *key = sl_field_required(ref, "key");
    const sl_object *secret = sl_get(pass, sl_at_home(pass, &sl_kind_secret, name));
    char *value = secret ? sl_arena_own(pass->arena, sl_secret_value(secret->json, key)) : NULL;
    if (!value)
        sl_field_fail(ref, "there is no Secret %s with the key %s", name, key);
    return value ? sl_trim(value) : "";
}

static receiver parse_receiver(sl_pass *pass, sl_field *field)
{
    sl_field_only(field, SL_STRINGS("name", "url", "format", "phases", "headers"));
    receiver to = {
        .name = sl_field_str(field, "name", sl_field_path(field)),
        .url = read_secret_or_text(pass, sl_field_at(field, "url")),
        .slack = sl_field_choice(field, "format", 0, SL_STRINGS("json", "slack")),
        .phases = sl_field_strings(field, "phases"),
        .headers = sl_pack(pass, "{}"),
    };
    for (size_t i = 0; i < to.phases.count; i++)
        sl_field_choice(
            sl_field_item(sl_field_at(field, "phases"), i), NULL, 0,
            SL_STRINGS("Progressing", "Paused", "Healthy", "Halted", "RollingBack", "RolledBack"));
    sl_field *headers = sl_field_at(field, "headers");
    const char *name;
    json_t *value;
    json_object_foreach (headers->value, name, value)
        sl_json_set_str(to.headers, name, read_secret_or_text(pass, sl_field_at(headers, name)));
    return to;
}

static int read_receivers(sl_pass *pass, const char *text, receivers *ret, sl_error *err)
{
    json_t *parsed = NULL;
    int r = sl_yaml_parse(text, strlen(text), &parsed, err);
    if (r < 0)
        return sl_error_wrap(err, r, CONFIG_KEY);
    sl_field *list = sl_field_at(
        sl_field_root(pass->arena, sl_pack(pass, "{s:o}", CONFIG_KEY, parsed)), CONFIG_KEY);
    for (size_t i = 0; i < sl_field_count(list); i++)
        *SL_PUSH(pass->arena, *ret) = parse_receiver(pass, sl_field_item(list, i));
    return sl_field_check(list, err);
}

/* ---- One notice to one receiver. */

static const char *slack_escaped(sl_arena *arena, const char *text)
{
    text = sl_arena_own(arena, sl_replace_all(text, "&", "&amp;"));
    text = sl_arena_own(arena, sl_replace_all(text, "<", "&lt;"));
    return sl_arena_own(arena, sl_replace_all(text, ">", "&gt;"));
}

static json_t *body_for(sl_pass *pass, const receiver *to, json_t *notice)
{
    sl_ref self = pass->self->ref;
    if (!to->slack) {
        json_t *body = sl_pack(pass, "{s:s, s:s, s:s}", "kind", self.kind->name, "namespace",
                               self.namespace, "name", self.name);
        json_object_update(body, notice);
        return body;
    }
    sl_strings versions = {0};
    SL_JSON_EACH (version, sl_json_at(notice, "versions"))
        *SL_PUSH(pass->arena, versions) = sl_or(sl_json_str(version, "revision"), "?");
    const char *text = sl_text(pass, "%s is %s (%s): %s", sl_ref_text(pass->arena, self),
                               sl_json_str(notice, "phase"), sl_join(pass->arena, versions, ", "),
                               sl_or(sl_json_str(notice, "message"), ""));
    return sl_pack(pass, "{s:s}", "text", slack_escaped(pass->arena, text));
}

static bool wants(const receiver *to, const json_t *notice)
{
    SL_EACH (phase, to->phases)
        if (sl_equal(*phase, sl_json_str(notice, "phase")))
            return true;
    return to->phases.count == 0;
}

/* `progress` is {tries, next, over}. True once it is delivered or given up. */
static bool deliver(sl_pass *pass, const receiver *to, json_t *notice, const char *id,
                    json_t *progress)
{
    if (sl_json_bool(progress, "over") || !wants(to, notice))
        return true;
    if (!sl_reached(pass, sl_json_int(progress, "next")))
        return false;

    int64_t tries = sl_json_int(progress, "tries") + 1;
    json_t *input = sl_pack(pass, "{s:o, s:O, s:O}", "url", sl_json_text(to->url), "headers",
                            to->headers, "body", body_for(pass, to, notice));
    sl_job job = {SL_JOB_POST, sl_text(pass, "receiver %s", to->name), .input = input};
    const sl_reply *reply = sl_call_job(pass, sl_text(pass, "notice %s %" PRId64, id, tries), job);
    if (!reply)
        return false;

    bool over = reply->code == 0 || tries >= MAX_TRIES;
    int64_t next_ms = pass->now_ms + sl_backoff_ms(tries, SL_SECOND, SL_MINUTE);
    json_object_update_new(progress, json_pack("{s:b, s:I, s:I}", "over", over, "tries",
                                               (json_int_t)tries, "next", (json_int_t)next_ms));
    if (!over)
        sl_wake_at(pass, next_ms);
    else if (reply->code < 0)
        sl_record(pass, SL_WARNING, "NotificationFailed", "%s was not told of %s: %s", to->name,
                  sl_json_str(notice, "phase"), reply->error);
    return over;
}

/* ---- The queue. Each receiver gets its notices in order, whatever the others do. */

static json_t *undelivered(sl_pass *pass, receivers all, json_t *notices)
{
    json_t *memo = sl_json_ensure(pass->memo, MEMO), *left = sl_pack(pass, "[]");
    bool *behind = SL_NEW(pass->arena, bool, all.count + 1);
    SL_JSON_EACH (notice, notices) {
        bool done = true;
        for (size_t i = 0; i < all.count; i++) {
            const char *id = sl_text(pass, "%.16s %zu", sl_json_digest(notice).hex, i);
            behind[i] =
                behind[i] || !deliver(pass, &all.items[i], notice, id, sl_json_ensure(memo, id));
            done &= !behind[i];
        }
        if (!done)
            json_array_append(left, notice);
    }
    return left;
}

static void announce(appset_run *run, bool has_receivers)
{
    sl_pass *pass = run->pass;
    appset_release *release = &run->release;
    const char *phase = appset_phase_name(release->phase);
    const char *message = sl_arena_own(pass->arena, sl_clip(release->message, MAX_MESSAGE_BYTES));
    sl_record(pass, release->failure ? SL_WARNING : SL_NORMAL, sl_text(pass, "Release%s", phase),
              "Release %s: %s", release->current.id, message);
    if (!has_receivers)
        return;

    json_t *notices = sl_keep(pass, release->notices ? json_copy(release->notices) : json_array());
    if (json_array_size(notices) >= MAX_NOTICES)
        json_array_remove(notices, 0);
    json_array_append_new(notices, json_pack("{s:s, s:s, s:s, s:I, s:O*, s:s}", "phase", phase,
                                             "message", message, "release", release->current.id,
                                             "attempt", (json_int_t)release->attempt, "versions",
                                             release->current.versions, "time",
                                             sl_time_format(pass->now_ms).text));
    release->notices = notices;
}

void appset_notify(appset_run *run)
{
    sl_pass *pass = run->pass;
    appset_release *release = &run->release;
    const char *before = sl_json_str(pass->self->json, "status", "release", "phase");
    bool changed = run->just_begun || !sl_equal(before, appset_phase_name(release->phase));
    if (!release->notices)
        json_object_del(pass->memo, MEMO);
    if (release->phase == APPSET_PHASE_NONE || (!changed && !release->notices))
        return;

    const char *config = sl_or(sl_config(pass, CONFIG_KEY), "");
    receivers all = {0};
    sl_error why;
    int r = read_receivers(pass, config, &all, &why);
    if (r < 0)
        appset_complain(run, "NotificationError", "ConfigMap %s: %s", pass->settings->config_map,
                        why.text);
    else
        release->notices = undelivered(pass, all, release->notices);
    if (changed)
        announce(run, r < 0 || all.count > 0);
}
