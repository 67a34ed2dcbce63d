#include "status_tree/search.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/release_log.h"
#include "status_tree/node.h"
#include "status_tree/people.h"
#include "status_tree/versions.h"

static void add(sl_pass *pass, json_t *texts, const char *name, const char *version)
{
    json_array_append_new(
        texts, json_string(sl_sprintf(pass, "%s:%s", sl_or(name, ""), sl_or(version, ""))));
}

static void add_listed(sl_pass *pass, json_t *texts, const json_t *versions)
{
    SL_JSON_EACH (version, versions)
        add(pass, texts, sl_json_str(version, "name"), sl_json_str(version, "version"));
}

/* The log names a Rollout's stable images, so its ReplicaSets need no watch. */
static const json_t *stable_images(sl_arena *arena, const json_t *rollout)
{
    sl_release_log log = sl_release_log_read(arena, rollout, (sl_release_log){0});
    const json_t *images = NULL;
    SL_EACH (entry, log)
        if (entry->outcome == SL_OUTCOME_SUCCEEDED)
            images = entry->versions;
    return images;
}

static void add_versions(sl_pass *pass, const sl_object *object, json_t *node)
{
    json_t *texts = sl_pack(pass, "[]");
    sl_ref replica_sets = {NULL, &sl_kind_replica_set, object->ref.namespace};
    if (!sl_json_at(object->json, "spec", "workloadRef") || !sl_unwatchable(pass, replica_sets)) {
        sl_object_versions versions = sl_versions_of(pass, object);
        SL_EACH (version, versions.wanted)
            add(pass, texts, version->name, version->text);
        SL_EACH (version, versions.stable)
            add(pass, texts, version->name, version->text);
    }
    if (object->ref.kind == &sl_kind_rollout)
        add_listed(pass, texts, stable_images(pass->arena, object->json));
    sl_json_set(node, "versions", texts);
}

void sl_search_add(sl_pass *pass, const sl_object *object, json_t *node)
{
    bool is_set = object->ref.kind == &sl_kind_application_set;
    if (is_set && sl_unwatchable(pass, (sl_ref){NULL, &sl_kind_application, object->ref.namespace}))
        return;
    add_versions(pass, object, node);
    if (!is_set)
        return;
    json_t *members = sl_pack(pass, "[]");
    sl_objects apps = sl_owned(pass, object, &sl_kind_application);
    SL_EACH (app, apps) {
        if (sl_describe_leave_out(pass, app->json))
            continue;
        json_t *member = sl_node_for(pass, NULL, app->json, sl_application_text(pass, app->json));
        add_versions(pass, app, member);
        json_array_append(members, member);
    }
    sl_json_set(node, "members", members);
}
