#include "plugin/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "api/field.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "lang/artifact.h"
#include "lang/glob.h"
#include "pass/effect.h"
#include "plugin/handshake.h"

#define DEFAULTS_KEY "pluginDefaults"
#define TUNING_KEYS                                                                                \
    "timeout", "defaultRequeue", "minRequeue", "errorBackoff", "env", "cleanupTimeout",            \
        "cleanupOnDelete", "namespaces", "idleTimeout", "envFrom", "memory", "isolate"
#define MAX_NAME_LENGTH 253
#define BUNDLED_IDLE_MS SL_MINUTE
#define IDLE_BY_SOURCE INT64_MAX /* until the entry is complete */

static const sl_plugin_spec built_in_defaults = {
    .timing = {.timeout_ms = 30 * SL_SECOND,
               .default_requeue_ms = 30 * SL_SECOND,
               .min_requeue_ms = SL_SECOND,
               .error_backoff_ms = 30 * SL_SECOND,
               .cleanup_timeout_ms = SL_DEFAULT_CLEANUP_TIMEOUT_MS,
               .idle_timeout_ms = IDLE_BY_SOURCE},
    .any_namespace = true,
    .isolate = SL_ISOLATE_IF_POSSIBLE, /* until fit_to_source() */
};

/* Argo reads `args: [--port, 8080]` as two strings. */
static const char *read_word(sl_field *field)
{
    if (json_is_number(field->value) || json_is_boolean(field->value))
        return sl_json_plain(field->arena, field->value);
    return sl_field_str(field, NULL, "");
}

static void add_variable(sl_field *value, const char *name, sl_strings *env)
{
    if (!*name || strchr(name, '='))
        sl_field_fail(value, "\"%.64s\" is not the name of a variable", name);
    *SL_PUSH(value->arena, *env) = sl_arena_format(value->arena, "%s=%s", name, read_word(value));
}

/* A mapping, or a list of names and values as in a container. */
static void read_env(sl_field *field, sl_strings *env)
{
    if (field->value && !json_is_array(field->value) && !json_is_object(field->value))
        sl_field_fail(field, "must be a mapping from names to values");
    for (size_t i = 0; i < json_array_size(field->value); i++) {
        sl_field *item = sl_field_item(field, i);
        sl_field_only(item, SL_STRINGS("name", "value"));
        add_variable(sl_field_at(item, "value"), sl_field_required(item, "name"), env);
    }
    const char *name;
    json_t *value;
    json_object_foreach (field->value, name, value)
        add_variable(sl_field_at(field, name), name, env);
}

static void read_time(sl_field *object, const char *key, int64_t least_ms, int64_t *value_ms)
{
    *value_ms = sl_field_duration(object, key, *value_ms);
    if (*value_ms < least_ms)
        sl_field_fail(sl_field_at(object, key), "must be more than 0");
}

static void read_namespaces(sl_field *field, sl_plugin_spec *entry)
{
    if (!field->value)
        return;
    entry->any_namespace = false;
    entry->namespaces = (sl_strings){0};
    for (size_t i = 0; i < sl_field_count(field); i++) {
        sl_field *item = sl_field_item(field, i);
        const char *pattern = *SL_PUSH(field->arena, entry->namespaces) = read_word(item);
        if (!*pattern || !sl_glob_valid(pattern))
            sl_field_fail(item, "must be a namespace's name, or a glob such as team-*");
    }
}

static void read_env_from(sl_field *field, sl_plugin_spec *entry)
{

    for (size_t i = 0; i < sl_field_count(field); i++) {
        sl_field *item = sl_field_item(field, i), *reference = sl_field_at(item, "secretRef");
        sl_field_only(item, SL_STRINGS("secretRef", "prefix"));
        sl_field_only(reference, SL_STRINGS("name", "optional"));
        sl_env_source source = {sl_field_required(reference, "name"),
                                sl_field_str(item, "prefix", ""),
                                sl_field_bool(reference, "optional", false)};
        if (strchr(source.prefix, '='))
            sl_field_fail(sl_field_at(item, "prefix"), "must not hold \"=\"");
        *SL_PUSH(field->arena, entry->env_from) = source;
    }
}

/* A quantity, as in a container's limits. */
int sl_plugin_memory_parse(const char *text, int64_t *ret_bytes, sl_error *err)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},        {"k", 1e3},     {"M", 1e6},     {"G", 1e9},    {"T", 1e12},
                 {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
    char *unit = NULL;
    double count = strtod(text, &unit), size = -1;
    for (size_t i = 0; i < SL_COUNT(units); i++)
        if (isdigit((unsigned char)*text) && sl_equal(unit, units[i].name))
            size = count * units[i].bytes;
    if (size != 0 && !(size >= 1e6 && size < 0x1p60))
        return sl_error_set(
            err, -EINVAL, "must be a size of 1M or more, such as 256Mi or 1Gi, or 0 for no limit");
    *ret_bytes = (int64_t)size;
    return 0;
}

static void read_memory(sl_field *field, int64_t *bytes)
{
    sl_error why;
    if (field->value && sl_plugin_memory_parse(read_word(field), bytes, &why) < 0)
        sl_field_fail(field, "%s", why.text);
}

/* The entry comes in with the defaults. Keys that the object has replace them. */
static void read_tuning(sl_field *object, sl_plugin_spec *entry)
{
    /* The lists that grow below must not be the defaults' own. */
    *entry = sl_plugin_spec_copy(object->arena, entry);
    read_time(object, "timeout", 1, &entry->timing.timeout_ms);
    read_time(object, "defaultRequeue", 1, &entry->timing.default_requeue_ms);
    read_time(object, "minRequeue", 0, &entry->timing.min_requeue_ms);
    read_time(object, "errorBackoff", 1, &entry->timing.error_backoff_ms);
    read_time(object, "cleanupTimeout", 1, &entry->timing.cleanup_timeout_ms);
    read_time(object, "idleTimeout", 0, &entry->timing.idle_timeout_ms);
    entry->cleanup_on_delete = sl_field_bool(object, "cleanupOnDelete", entry->cleanup_on_delete);
    read_namespaces(sl_field_at(object, "namespaces"), entry);

    read_env(sl_field_at(object, "env"), &entry->env);
    read_env_from(sl_field_at(object, "envFrom"), entry);
    read_memory(sl_field_at(object, "memory"), &entry->memory_bytes);
    if (sl_field_at(object, "isolate")->value)
        entry->isolate = sl_field_bool(object, "isolate", true) ? SL_ISOLATE_YES : SL_ISOLATE_NO;
}

/* Sluice does not start a sidecar. Its entry may not ask for what only a start can give, and the
 * defaults of that kind pass it by. */
static void fit_to_source(sl_field *item, sl_plugin_spec *entry)
{
    if (entry->source != SL_PLUGIN_BUNDLED && entry->isolate == SL_ISOLATE_IF_POSSIBLE)
        entry->isolate = SL_ISOLATE_NO;
    if (entry->source != SL_PLUGIN_SIDECAR)
        return;
    const char *key = entry->isolate && sl_json_at(item->value, "isolate")       ? "isolate"
                      : entry->memory_bytes && sl_json_at(item->value, "memory") ? "memory"
                      : json_array_size(sl_json_at(item->value, "envFrom"))      ? "envFrom"
                                                                                 : NULL;
    if (key)
        sl_field_fail(sl_field_at(item, key),
                      "cannot apply to a sidecar: set it up in the sidecar's container");
    entry->isolate = SL_ISOLATE_NO;
    entry->memory_bytes = 0;
    entry->env_from.count = 0;
}

static sl_plugin_spec read_defaults(sl_field *object)
{
    sl_plugin_spec defaults = built_in_defaults;
    sl_field_only(object, SL_STRINGS(TUNING_KEYS));
    read_tuning(object, &defaults);
    return defaults;
}

static void read_location(sl_field *item, sl_plugin_spec *entry)
{
    sl_field *field = sl_field_at(item, "location");
    if (!field->value && sl_one_of(entry->name, entry->kind->bundled))
        return;

    const char *url = sl_field_required(field, NULL);
    const char *file = sl_skip_prefix(url, "file://"), *socket = sl_skip_prefix(url, "unix://");
    const char *path = sl_or(file, sl_or(socket, sl_skip_prefix(url, "script://")));
    if (sl_skip_prefix(url, "http://") || sl_skip_prefix(url, "https://")) {
        entry->source = SL_PLUGIN_DOWNLOAD;
        entry->location = url;
    } else if (sl_skip_prefix(url, "oci://")) {
        entry->source = SL_PLUGIN_OCI;
        entry->location = url;
        sl_error why;
        if (sl_artifact_parse(item->arena, url, &(sl_artifact){0}, &why) < 0)
            sl_field_fail(field, "%s", why.text);
    } else if (!sl_empty(path)) {
        entry->source = file ? SL_PLUGIN_FILE : socket ? SL_PLUGIN_SIDECAR : SL_PLUGIN_SCRIPT;
        entry->location = sl_arena_own(item->arena, sl_url_unescape(path, strlen(path)));
    } else {
        sl_field_fail(
            field, "must be a URL that begins with file://, https://, http://, oci://, unix:// or "
                   "script://");
    }
    if (entry->source == SL_PLUGIN_SCRIPT && entry->kind->no_scripts)
        sl_field_fail(field, "a %s cannot be a script; write it with an SDK, and use file://",
                      entry->kind->name);
    if (entry->source == SL_PLUGIN_SIDECAR && strlen(entry->location) > SL_SOCKET_PATH_MAX)
        sl_field_fail(field, "a socket's path can be at most %d bytes long", SL_SOCKET_PATH_MAX);
}

static const char *read_name(sl_field *item)
{
    const char *name = sl_field_required(item, "name");
    bool valid = strlen(name) <= MAX_NAME_LENGTH;
    for (const char *c = name; *c; c++)
        valid = valid && (isalnum((unsigned char)*c) || strchr("-_./", *c));
    if (!valid)
        sl_field_fail(sl_field_at(item, "name"),
                      "must be at most %d letters, digits, \"-\", \"_\", \".\" and \"/\"",
                      MAX_NAME_LENGTH);
    return name;
}

static const char *read_secret_name(sl_field *source)
{
    sl_field *reference = sl_field_at(source, "secretRef");
    sl_field_only(source, SL_STRINGS("secretRef"));
    sl_field_only(reference, SL_STRINGS("name"));
    return sl_field_required(reference, "name");
}

static sl_plugin_spec read_entry(sl_field *item, sl_plugin_spec entry)
{
    /* Argo accepts `type`, and then overwrites it with the list's. */
    sl_field_only(item, SL_STRINGS("name", "location", "sha256", "args", "disabled", "headersFrom",
                                   "type", TUNING_KEYS));
    entry.name = read_name(item);
    read_location(item, &entry);
    read_tuning(item, &entry);
    fit_to_source(item, &entry);
    entry.disabled = sl_field_bool(item, "disabled", false);
    entry.sha256 = sl_or(read_word(sl_field_at(item, "sha256")), NULL);
    if (entry.sha256 && entry.source == SL_PLUGIN_SIDECAR)
        sl_field_fail(sl_field_at(item, "sha256"), "cannot be checked for a sidecar");

    sl_field *args = sl_field_at(item, "args");
    for (size_t i = 0; i < sl_field_count(args); i++)
        *SL_PUSH(item->arena, entry.args) = read_word(sl_field_item(args, i));
    sl_field *headers = sl_field_at(item, "headersFrom");
    for (size_t i = 0; i < sl_field_count(headers); i++)
        *SL_PUSH(item->arena, entry.header_secrets) = read_secret_name(sl_field_item(headers, i));
    return entry;
}

static void read_list(sl_field *list, const sl_plugin_kind *kind, sl_plugin_spec defaults,
                      sl_plugin_specs *entries)
{
    defaults.kind = kind;
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        sl_plugin_spec entry = read_entry(item, defaults);
        if (sl_plugin_specs_have(entries, kind, entry.name))
            sl_field_fail(sl_field_at(item, "name"), "\"%s\" is listed twice", entry.name);
        *SL_PUSH(list->arena, *entries) = entry;
    }
    for (const char *const *name = kind->bundled; *name; name++) {
        defaults.name = *name;
        if (!sl_plugin_specs_have(entries, kind, *name))
            *SL_PUSH(list->arena, *entries) = defaults;
    }
}

/* The value as a field whose path begins with the key. The arena keeps it. */
static sl_field *under_key(sl_arena *arena, const char *key, json_t *value)
{
    return sl_field_at(sl_field_root(arena, sl_arena_pack(arena, "{s:O*}", key, value)), key);
}

const char *sl_plugin_config_gap(const sl_plugin_config *config, const sl_plugin_kind *kind)
{
    return sl_or(config->lists[kind->id] ? NULL : config->errors[kind->id],
                 config->defaults ? NULL : config->defaults_error);
}

sl_plugin_specs sl_plugin_config_entries(const sl_plugin_config *config, sl_arena *arena)
{
    sl_plugin_spec defaults = read_defaults(under_key(arena, DEFAULTS_KEY, config->defaults));
    sl_plugin_specs entries = {0};
    SL_EACH_PLUGIN_KIND (kind)
        read_list(under_key(arena, kind->config_key, config->lists[kind->id]), kind, defaults,
                  &entries);
    SL_EACH (entry, entries)
        if (entry->timing.idle_timeout_ms == IDLE_BY_SOURCE)
            entry->timing.idle_timeout_ms =
                entry->source == SL_PLUGIN_BUNDLED ? BUNDLED_IDLE_MS : 0;
    return entries;
}

sl_plugin_specs sl_plugin_config_in_force(const sl_plugin_config *config, sl_arena *arena)
{
    sl_plugin_specs all = sl_plugin_config_entries(config, arena), in_force = {0};
    SL_EACH (entry, all)
        if (entry->disabled || !sl_plugin_config_gap(config, entry->kind))
            *SL_PUSH(arena, in_force) = *entry;
    return in_force;
}

sl_plugin_timing sl_plugin_config_timing(const sl_plugin_config *config)
{
    SL_AUTO_ARENA arena = {0};
    return read_defaults(sl_field_root(&arena, config->defaults)).timing;
}

/* A key whose text is not YAML gives a field with that error. */
static sl_field *parse_key(sl_arena *arena, json_t *data, const char *key)
{
    const char *text = sl_or(sl_json_str(data, key), "");
    json_auto_t *value = NULL;
    sl_error why;
    int r = sl_yaml_parse(text, strlen(text), &value, &why);
    sl_field *field = under_key(arena, key, value);
    if (r < 0)
        sl_field_fail(field, "%s", why.text);
    return field;
}

/* Returns the field's error. If it has none, stores its value in *in_force and returns NULL. */
static const char *accept_key(sl_field *field, json_t **in_force, sl_strings *errors)
{
    sl_error why;
    if (sl_field_check(field, &why) < 0)
        return *SL_PUSH(field->arena, *errors) = sl_arena_strdup(field->arena, why.text);
    json_decref(*in_force);
    *in_force = json_incref(field->value);
    return NULL;
}

int sl_plugin_config_update(sl_plugin_config *config, json_t *data, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings errors = {0};

    sl_field *defaults = parse_key(&arena, data, DEFAULTS_KEY);
    read_defaults(defaults);
    sl_replace(&config->defaults_error, accept_key(defaults, &config->defaults, &errors));
    SL_EACH_PLUGIN_KIND (kind) {
        sl_field *list = parse_key(&arena, data, kind->config_key);
        read_list(list, kind, built_in_defaults, &(sl_plugin_specs){0});
        sl_replace(&config->errors[kind->id], accept_key(list, &config->lists[kind->id], &errors));
    }
    return errors.count ? sl_error_set(err, -EINVAL, "%s", sl_join(&arena, errors, "; ")) : 0;
}

void sl_plugin_config_done(sl_plugin_config *config)
{
    json_decref(config->defaults);
    free(config->defaults_error);
    SL_EACH_PLUGIN_KIND (kind) {
        json_decref(config->lists[kind->id]);
        free(config->errors[kind->id]);
    }
    *config = (sl_plugin_config){0};
}
