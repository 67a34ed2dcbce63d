#include "plan/notify/receivers.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "base/yaml.h"
#include "lang/glob.h"

/* A string, or {secretKeyRef: {name, key}} for a Secret in the home namespace. Without a pass, the
 * reference is only checked. */
static const char *secret_or_text(sl_pass *pass, sl_field *field, bool *loading)
{
    if (!json_is_object(field->value))
        return sl_field_required(field, NULL);
    sl_field_only(field, SL_STRINGS("secretKeyRef"));
    sl_field *ref = sl_field_at(field, "secretKeyRef");
    const char *name = sl_field_required(ref, "name"), *key = sl_field_required(ref, "key");
    if (!pass)
        return "";

    /* To read a kind that is not loaded would void the pass, and so hold up the release. */
    sl_ref where = sl_ref_in_controller_namespace(pass, &sl_kind_secret, name);
    if (!sl_is_loaded(pass, where)) {
        const char *problem = sl_unwatchable(pass, where);
        if (problem)
            sl_field_fail(ref, "cannot read the Secret %s: %s", name, problem);
        *loading = true;
        return "";
    }
    const sl_object *secret = sl_get(pass, where);
    char *value = secret ? sl_arena_own(pass->arena, sl_secret_value(secret->json, key)) : NULL;
    if (!value)
        sl_field_fail(ref, "there is no Secret %s with the key %s", name, key);
    return value ? sl_trim(value) : "";
}

/* Returns whether a Secret is still loading. */
static bool read_address(sl_pass *pass, sl_receiver *to)
{
    bool loading = false;
    to->url = secret_or_text(pass, sl_field_at(to->field, "url"), &loading);
    sl_field *headers = sl_field_at(to->field, "headers");
    const char *name;
    json_t *value;
    json_object_foreach (headers->value, name, value)
        sl_json_set_str(to->headers, name,
                        secret_or_text(pass, sl_field_at(headers, name), &loading));
    return loading;
}

static sl_strings read_choices(sl_field *field, const char *key, const char *const *choices)
{
    sl_strings chosen = sl_field_strings(field, key);
    for (size_t i = 0; i < chosen.count; i++)
        sl_field_choice(sl_field_item(sl_field_at(field, key), i), NULL, 0, choices);
    return chosen;
}

static sl_receiver parse_receiver(sl_field *field)
{
    sl_field_only(field, SL_STRINGS("name", "url", "format", "phases", "headers", "kinds",
                                    "namespaces", "selector"));
    sl_receiver to = {
        .name = sl_field_str(field, "name", sl_field_path(field)),
        .kinds =
            read_choices(field, "kinds", SL_STRINGS("ApplicationSet", "Application", "Rollout")),
        .namespaces = sl_field_globs(field, "namespaces"),
        .selector = sl_field_selector(field, "selector"),
        .phases = read_choices(field, "phases",
                               SL_STRINGS("Progressing", "Paused", SL_PHASE_WAITING, "Healthy",
                                          "Degraded", "Halted", "RollingBack", "RolledBack")),
        .slack = sl_field_choice(field, "format", 0, SL_STRINGS("json", "slack")),
        .field = field,
        .headers = sl_arena_pack(field->arena, "{}"),
    };
    if (to.kinds.count == 0)
        *SL_PUSH(field->arena, to.kinds) = sl_kind_application_set.name;
    read_address(NULL, &to);
    return to;
}

int sl_receivers_parse(sl_arena *arena, const char *text, sl_receivers *ret, sl_error *err)
{
    json_t *parsed = NULL;
    int r = sl_yaml_parse(text, strlen(text), &parsed, err);
    if (r < 0)
        return sl_error_wrap(err, r, SL_NOTIFICATIONS_KEY);
    json_t *data = sl_arena_pack(arena, "{s:o}", SL_NOTIFICATIONS_KEY, parsed);
    sl_field *list = sl_field_at(sl_field_root(arena, data), SL_NOTIFICATIONS_KEY);
    sl_receivers all = {0};
    for (size_t i = 0; i < sl_field_count(list); i++)
        *SL_PUSH(arena, all) = parse_receiver(sl_field_item(list, i));
    r = sl_field_check(list, err);
    if (r == 0)
        *ret = all;
    return r;
}

static bool chooses(const sl_receiver *to, const sl_object *object)
{
    bool in_namespace = to->namespaces.count == 0;
    SL_EACH (pattern, to->namespaces)
        in_namespace |= sl_glob_match(*pattern, object->ref.namespace);
    return in_namespace && sl_contains(to->kinds, object->ref.kind->name) &&
           sl_selector_matches(to->selector, sl_json_at(object->json, "metadata", "labels"));
}

int sl_receivers_read(sl_pass *pass, sl_receivers *ret, sl_error *err)
{
    sl_receivers all = {0};
    int r = sl_receivers_parse(pass->arena, sl_or(sl_config(pass, SL_NOTIFICATIONS_KEY), ""), &all,
                               err);
    bool loading = false;
    SL_EACH (to, all) {
        if (!chooses(to, pass->self))
            continue;
        loading |= read_address(pass, to);
        r = sl_field_check(to->field, err);
        *SL_PUSH(pass->arena, *ret) = *to;
    }
    if (r < 0)
        return sl_error_wrap(err, r, "ConfigMap %s", pass->settings->config_map);
    return loading ? sl_error_set(err, -EAGAIN, "Secrets are loading") : 0;
}

bool sl_receiver_wants(const sl_receiver *to, const char *phase)
{
    return to->phases.count ? sl_contains(to->phases, phase) : !sl_equal(phase, SL_PHASE_WAITING);
}

bool sl_receivers_want(sl_receivers all, const char *phase)
{
    SL_EACH (to, all)
        if (sl_receiver_wants(to, phase))
            return true;
    return false;
}
