#include "status_tree/attention.h"

#include "base/json.h"
#include "base/text.h"
#include "status_tree/command_state.h"
#include "status_tree/search.h"
#include "status_tree/status_tree.h"

static bool is_troubled(const json_t *node)
{
    return sl_one_of(sl_json_str(node, "tone"), SL_STRINGS("bad", "held", "busy"));
}

static const sl_object *object_of(sl_pass *pass, const json_t *node)
{
    const char *name = sl_json_str(node, "kind");
    const sl_kind *kind = sl_equal(name, "Rollout")       ? &sl_kind_rollout
                          : sl_equal(name, "Application") ? &sl_kind_application
                                                          : &sl_kind_application_set;
    return sl_get(pass,
                  (sl_ref){NULL, kind, sl_json_str(node, "namespace"), sl_json_str(node, "name")});
}

static const char *key_of(sl_pass *pass, const json_t *node)
{
    return sl_sprintf(pass, "%s/%s", sl_or(sl_json_str(node, "namespace"), ""),
                      sl_or(sl_json_str(node, "name"), ""));
}

/* Notes in `covered` the Rollouts of this cluster that the Application's node speaks for. */
static void cover(sl_pass *pass, json_t *covered, json_t *app)
{
    SL_JSON_EACH (child, sl_json_at(app, "children"))
        if (sl_equal(sl_json_str(child, "kind"), "Rollout") && sl_json_at(child, "namespace")) {
            sl_json_set_str(covered, key_of(pass, child), sl_json_str(app, "name"));
            const sl_object *rollout = object_of(pass, child);
            if (rollout && sl_command_state_of(pass->arena, rollout).waits_for_person)
                sl_json_set_bool(app, "waitsForPerson", true);
        }
    json_object_del(app, "children");
}

static void collect_troubled(sl_pass *pass, json_t *covered, const json_t *parent, json_t *apps)
{
    SL_JSON_EACH (node, sl_json_at(parent, "children")) {
        if (!sl_equal(sl_json_str(node, "kind"), "Application")) {
            collect_troubled(pass, covered, node, apps);
        } else if (is_troubled(node)) {
            cover(pass, covered, node);
            json_array_append(apps, node);
        }
    }
}

json_t *sl_attention(sl_pass *pass, const char *namespace, bool searchable)
{
    json_t *nodes = sl_overview(pass, namespace), *covered = sl_pack(pass, "{}");
    /* The overview has its Rollouts last. */
    SL_JSON_EACH (node, nodes) {
        bool is_experiment = sl_equal(sl_json_str(node, "kind"), sl_kind_experiment.name);
        const sl_object *object = is_experiment ? NULL : object_of(pass, node);
        if (!object)
            continue;
        if (searchable)
            sl_search_add(pass, object, node);
        sl_command_state commands = sl_command_state_of(pass->arena, object);
        sl_json_set_str(node, "pending", commands.pending);
        sl_json_set_bool(node, "waitsForPerson", commands.waits_for_person);
        if (object->ref.kind == &sl_kind_rollout) {
            sl_json_set(node, "coveredBy", json_object_get(covered, key_of(pass, node)));
        } else if (is_troubled(node) && object->ref.kind == &sl_kind_application) {
            sl_json_set(node, "children", sl_json_at(sl_status_tree(pass, object), "children"));
            cover(pass, covered, node);
        } else if (is_troubled(node)) {
            json_t *apps = sl_pack(pass, "[]");
            collect_troubled(pass, covered, sl_status_tree(pass, object), apps);
            sl_json_set(node, "troubled", apps);
        }
    }
    return nodes;
}
