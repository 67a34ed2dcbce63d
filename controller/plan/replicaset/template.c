#include "plan/replicaset/template.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"

#define NODE_KEY "kubernetes.io/hostname"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

json_t *sl_role_metadata_in(sl_pass *pass, const json_t *object, const char *annotation)
{
    json_t *metadata = sl_keep(pass, sl_json_load(sl_annotation(object, annotation)));
    return json_is_object(metadata) ? metadata : NULL;
}

/* An empty member is removed, as the API server would remove it. */
static void drop_if_empty(json_t *object, const char *key)
{
    sl_json_set(object, key, json_object_get(object, key));
}

void sl_role_metadata_swap(json_t *metadata, const json_t *before, const json_t *after,
                           const json_t *base)
{
    for (const char *const *part = SL_STRINGS("labels", "annotations"); *part; part++) {
        json_t *map = sl_json_ensure(metadata, *part), *value;
        const char *key;
        json_object_foreach (sl_json_at(before, *part), key, value)
            sl_json_set(map, key, sl_json_at(base, *part, key));
        json_object_update(map, sl_json_at(after, *part));
        drop_if_empty(metadata, *part);
    }
}

static bool is_our_term(const json_t *term)
{
    const json_t *inner = sl_json_at(term, "podAffinityTerm");
    if (inner)
        term = inner;
    const json_t *expression =
        sl_json_find(sl_json_at(term, "labelSelector", "matchExpressions"), "key", SL_HASH_LABEL);
    return sl_equal(sl_json_str(expression, "operator"), "In") && sl_json_at(term, "namespaces") &&
           sl_equal(sl_json_str(term, "topologyKey"), NODE_KEY);
}

static void remove_our_terms(json_t *rules, const char *strength)
{
    json_t *terms = sl_json_at(rules, strength);
    for (size_t i = json_array_size(terms); i-- > 0;)
        if (is_our_term(json_array_get(terms, i)))
            json_array_remove(terms, i);
    drop_if_empty(rules, strength);
}

static void add_our_term(sl_pass *pass, json_t *rules, const json_t *anti_affinity,
                         const char *hash)
{
    json_t *term = sl_pack(pass, "{s:{s:[{s:s, s:s, s:[s]}]}, s:[s], s:s}", "labelSelector",
                           "matchExpressions", "key", SL_HASH_LABEL, "operator", "In", "values",
                           hash, "namespaces", pass->self->ref.namespace, "topologyKey", NODE_KEY);
    json_t *weight = sl_json_at(anti_affinity, PREFERRED, "weight");
    const char *strength = weight ? PREFERRED : REQUIRED;
    if (weight)
        term = sl_pack(pass, "{s:O, s:O}", "weight", weight, "podAffinityTerm", term);
    json_array_append(sl_json_ensure_array(rules, strength), term);
}

void sl_template_avoid(sl_pass *pass, json_t *template, const json_t *anti_affinity,
                       const char *hash)
{
    json_t *spec = sl_json_ensure(template, "spec");
    json_t *rules = sl_json_ensure(spec, "affinity", "podAntiAffinity");
    remove_our_terms(rules, PREFERRED);
    remove_our_terms(rules, REQUIRED);
    if (anti_affinity && hash)
        add_our_term(pass, rules, anti_affinity, hash);
    drop_if_empty(sl_json_at(spec, "affinity"), "podAntiAffinity");
    drop_if_empty(spec, "affinity");
}

json_t *sl_template_bare(sl_pass *pass, const json_t *replica_set, const json_t *base)
{
    json_t *template = sl_keep(pass, json_deep_copy(sl_json_at(replica_set, "spec", "template")));
    if (!template)
        return NULL;
    json_t *metadata = sl_json_ensure(template, "metadata");
    json_object_del(sl_json_at(metadata, "labels"), SL_HASH_LABEL);
    json_object_del(sl_json_at(metadata, "labels"), SL_SERVING_LABEL);
    sl_role_metadata_swap(
        metadata, sl_role_metadata_in(pass, replica_set, SL_ROLE_METADATA_ANNOTATION), NULL, base);
    sl_template_avoid(pass, template, NULL, NULL);
    return template;
}
