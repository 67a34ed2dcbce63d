/* What only a router's handlers call. */
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "text.h"

static json_t *mended(const char *text)
{
    char *copy = sluice__format("%s", text ? text : "");
    json_t *string = sluice__must(json_string(copy));
    free(copy);
    return string;
}

void sluice_need_object(sluice_call *call, const sluice_object_ref *ref)
{
    json_t *versions = sluice__must(json_array());
    for (const char *const *version = ref->api_versions; version && *version; version++)
        json_array_append_new(versions, mended(*version));

    json_t *need =
        sluice__must(json_pack("{s:o, s:o}", "api_versions", versions, "kind", mended(ref->kind)));
    if (ref->namespace_name && *ref->namespace_name)
        json_object_set_new(need, "namespace", mended(ref->namespace_name));
    if (ref->name)
        json_object_set_new(need, "name", mended(ref->name));
    if (ref->selector)
        json_object_set_new(need, "selector", sluice__must(json_deep_copy(ref->selector)));
    if (ref->created)
        json_object_set_new(need, "created", json_true());
    bool known = false;
    for (size_t i = 0; i < json_array_size(call->needs); i++)
        known |= json_equal(json_array_get(call->needs, i), need);
    if (!known)
        json_array_append(call->needs, need);
    json_decref(need);
}

sluice_phase sluice_reply_features(sluice_call *call, unsigned features)
{
    call->features = features;
    return SLUICE_SUCCESSFUL;
}

static bool says(const json_t *object, const char *key, const char *text, const char *if_absent)
{
    const char *value = json_string_value(json_object_get(object, key));
    return strcmp(value ? value : if_absent, text) == 0;
}

json_t *sluice_find_object(const sluice_split *split, const char *kind, const char *namespace_name,
                           const char *name)
{
    const char *own = split->resource.namespace_name;
    if (!namespace_name || !*namespace_name)
        namespace_name = own;
    for (size_t i = 0; i < json_array_size(split->objects); i++) {
        json_t *object = json_array_get(split->objects, i);
        const json_t *metadata = json_object_get(object, "metadata");
        if (says(object, "kind", kind, "") && says(metadata, "name", name, "") &&
            says(metadata, "namespace", namespace_name, own))
            return object;
    }
    return NULL;
}

bool sluice__objects_count(sluice_phase phase)
{
    return phase == SLUICE_MEASURED || phase == SLUICE_SUCCESSFUL || phase == SLUICE_RUNNING;
}
