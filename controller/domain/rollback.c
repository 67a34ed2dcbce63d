#include "domain/rollback.h"

#include "api/meta.h"
#include "base/text.h"

json_t *sl_pod_template_of(const json_t *holder)
{
    json_t *template = sl_json_at(holder, "spec", "template");
    return template ? template : sl_json_at(holder, "template");
}

/* A copy without what a server drops or fills in, so that a manifest and the object that it becomes
 * have one digest. */
static json_t *normalized(json_t *value)
{
    if (json_is_array(value)) {
        json_t *copy = json_array();
        SL_JSON_EACH (element, value)
            json_array_append_new(copy, normalized(element));
        return copy;
    }
    if (!json_is_object(value))
        return json_incref(value);

    json_t *copy = json_object(), *member;
    const char *key;
    json_object_foreach (value, key, member) {
        json_auto_t *kept = normalized(member);
        if (!sl_equal(key, "protocol") || !sl_equal(json_string_value(kept), "TCP"))
            sl_json_set(copy, key, kept);
    }
    return copy;
}

static sl_digest template_digest(const json_t *holder)
{
    json_auto_t *template = normalized(sl_pod_template_of(holder));
    return sl_json_digest(template);
}

static json_t *holder_of(json_t *rollout, json_t *manifests)
{
    const json_t *ref = sl_json_at(rollout, "spec", "workloadRef");
    if (!ref)
        return rollout;
    SL_JSON_EACH (manifest, manifests)
        if (sl_equal(sl_json_str(manifest, "kind"), sl_json_str(ref, "kind")) &&
            sl_equal(sl_name(manifest), sl_json_str(ref, "name")) &&
            sl_equal(sl_namespace(manifest), sl_namespace(rollout)))
            return manifest;
    return NULL;
}

void sl_rollback_mark(json_t *manifests)
{
    SL_JSON_EACH (manifest, manifests) {
        if (!sl_equal(sl_json_str(manifest, "kind"), "Rollout") ||
            !sl_skip_prefix(sl_json_str(manifest, "apiVersion"), "argoproj.io/"))
            continue;
        json_t *holder = holder_of(manifest, manifests);
        if (holder)
            sl_json_set_str(sl_json_ensure(holder, "metadata", "annotations"),
                            SL_ROLLBACK_ANNOTATION, template_digest(holder).hex);
    }
}

bool sl_rollback_marked(const json_t *holder)
{
    const char *mark = sl_annotation(holder, SL_ROLLBACK_ANNOTATION);
    return mark && sl_equal(mark, template_digest(holder).hex);
}
