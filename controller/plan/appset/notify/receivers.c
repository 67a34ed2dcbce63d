#include "plan/appset/notify/receivers.h"

#include <string.h>

#include "api/field.h"
#include "api/meta.h"
#include "base/text.h"
#include "base/yaml.h"

#define CONFIG_KEY "notifications"

/* A string, or {secretKeyRef: {name, key}} for a Secret in the home namespace. */
static const char *read_secret_or_text(sl_pass *pass, sl_field *field)
{
    if (!json_is_object(field->value))
        return sl_field_required(field, NULL);
    sl_field_only(field, SL_STRINGS("secretKeyRef"));
    sl_field *ref = sl_field_at(field, "secretKeyRef");
    const char *name = sl_field_required(ref, "name"), *key = sl_field_required(ref, "key");
    const sl_object *secret =
        sl_get(pass, sl_ref_in_controller_namespace(pass, &sl_kind_secret, name));
    char *value = secret ? sl_arena_own(pass->arena, sl_secret_value(secret->json, key)) : NULL;
    if (!value)
        sl_field_fail(ref, "there is no Secret %s with the key %s", name, key);
    return value ? sl_trim(value) : "";
}

static appset_receiver parse_receiver(sl_pass *pass, sl_field *field)
{
    sl_field_only(field, SL_STRINGS("name", "url", "format", "phases", "headers"));
    appset_receiver to = {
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

int appset_receivers_read(sl_pass *pass, appset_receivers *ret, sl_error *err)
{
    const char *text = sl_or(sl_config(pass, CONFIG_KEY), "");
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
