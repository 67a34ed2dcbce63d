#include "engine/plugin_inputs.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/keyring.h"
#include "kube/cache.h"

static json_t *read_secret(const char *name, void *userdata)
{
    sl_plugin_inputs *inputs = userdata;
    sl_map_put(&inputs->secrets_read, name, inputs);
    return sl_cached_object(inputs->secrets, name);
}

/* It spares parsing the stored renders, which are Secrets too. */
static bool may_be_for_repository(const sl_entry *entry)
{
    return entry->text && strstr(entry->text, SL_SECRET_TYPE_LABEL);
}

json_t *sl_plugin_inputs_keyring(sl_plugin_inputs *inputs)
{
    inputs->keyring_read = true;
    /* Without the right to list them, no Secret is meant to count. */
    const sl_table *table = inputs->secrets;
    bool denied = table->state == SL_TABLE_FAILED && table->denied;
    if (!inputs->secrets_listed && table->state != SL_TABLE_READY && !denied)
        return json_sprintf("the Secrets that may hold its key cannot be listed: %s",
                            sl_or(table->problem, "the API server has yet to answer"));

    SL_AUTO_ARENA arena = {0};
    sl_strings names = {0};
    SL_MAP_EACH (slot, &inputs->secrets->entries) {
        const sl_entry *entry = slot->value;
        if (may_be_for_repository(entry))
            *SL_PUSH(&arena, names) = entry->name;
    }
    sl_sort(names);
    json_auto_t *secrets = json_array();
    SL_EACH (name, names) {
        json_auto_t *secret = read_secret(*name, inputs);
        if (sl_is_repository_secret(secret))
            json_array_append(secrets, secret);
    }

    json_auto_t *authorities = sl_cached_object(inputs->config_maps, SL_AUTHORITIES_CM);
    json_auto_t *config = sl_cached_object(inputs->config_maps, inputs->config_map);
    return json_incref(sl_keyring_of(&arena, secrets, NULL, sl_json_at(authorities, "data"),
                                     sl_json_at(config, "data")));
}

bool sl_plugin_inputs_apply(sl_plugin_inputs *inputs, sl_plugins *plugins)
{
    json_auto_t *config = sl_cached_object(inputs->config_maps, inputs->config_map);
    inputs->changed = inputs->keyring_read = false;
    sl_map_done(&inputs->secrets_read, NULL);

    sl_error err;
    int r = sl_plugins_configure(plugins, sl_json_at(config, "data"), read_secret, inputs, &err);
    bool is_new = r < 0 && !sl_equal(inputs->error, err.text);
    sl_replace(&inputs->error, r < 0 ? err.text : NULL);
    return is_new;
}

void sl_plugin_inputs_notice(sl_plugin_inputs *inputs, const sl_table *table, const sl_entry *entry)
{
    if (!entry && table == inputs->secrets && !inputs->secrets_listed) {
        inputs->secrets_listed = table->state == SL_TABLE_READY;
        inputs->changed |= inputs->keyring_read;
    }
    if (!entry)
        return;
    if (table == inputs->config_maps)
        inputs->changed |= sl_equal(entry->name, inputs->config_map) ||
                           (inputs->keyring_read && sl_equal(entry->name, SL_AUTHORITIES_CM));
    if (table == inputs->secrets)
        inputs->changed |= sl_map_get(&inputs->secrets_read, entry->name) ||
                           (inputs->keyring_read && may_be_for_repository(entry));
}

void sl_plugin_inputs_done(sl_plugin_inputs *inputs)
{
    sl_map_done(&inputs->secrets_read, NULL);
    free(inputs->error);
}
