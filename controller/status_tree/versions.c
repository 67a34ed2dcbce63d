#include "status_tree/versions.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "plan/rollout/status.h"
#include "plan/source/operation.h"

bool sl_versions_have(sl_named_versions versions, sl_named_version asked)
{
    SL_EACH (version, versions)
        if (sl_version_matches(asked, *version))
            return true;
    return false;
}

/* ---- Sources. */

static void add(sl_arena *arena, sl_named_versions *versions, sl_named_version version)
{
    if (!sl_empty(version.text) && !sl_versions_have(*versions, version))
        *SL_PUSH(arena, *versions) = version;
}

static void add_source(sl_arena *arena, sl_named_versions *versions, const json_t *source,
                       const char *revision)
{
    const char *name = sl_source_name(source);
    add(arena, versions, (sl_named_version){name, sl_json_str(source, "targetRevision")});
    add(arena, versions, (sl_named_version){name, revision});
}

/* `holder` has `source` or `sources`, and `resolved`, if not NULL, `revision` or `revisions`. */
static void add_sources(sl_arena *arena, sl_named_versions *versions, const json_t *holder,
                        const json_t *resolved)
{
    const json_t *several = sl_json_at(holder, "sources");
    SL_JSON_EACH (source, several)
        add_source(
            arena, versions, source,
            json_string_value(json_array_get(sl_json_at(resolved, "revisions"), source_index)));
    if (json_array_size(several) == 0)
        add_source(arena, versions, sl_json_at(holder, "source"),
                   sl_json_str(resolved, "revision"));
}

/* ---- Applications. */

/* Until a version is Synced or its sync has begun, the health is that of the one before. */
static sl_object_versions of_application(sl_arena *arena, const json_t *app)
{
    const json_t *sync = sl_json_at(app, "status", "sync");
    const json_t *result = sl_json_at(app, "status", "operationState", "syncResult");
    sl_object_versions out = {0};
    sl_named_versions compared = {0}, tried = {0};
    add_sources(arena, &compared, sl_json_at(sync, "comparedTo"), sync);
    add_sources(arena, &tried, result, result);
    add_sources(arena, &out.wanted, sl_json_at(app, "spec"), NULL);
    SL_EACH (version, compared) {
        add(arena, &out.wanted, *version);
        if (sl_equal(sl_json_str(sync, "status"), "Synced") || sl_versions_have(tried, *version))
            add(arena, &out.released, *version);
    }
    const json_t *operation = sl_json_at(app, "operation");
    if (!operation)
        operation = sl_json_at(app, "status", "operationState", "operation");
    if (sl_operation_info(operation, SL_ROLLBACK_INFO))
        add_sources(arena, &out.restored, sl_json_at(operation, "sync"),
                    sl_json_at(operation, "sync"));
    return out;
}

/* ---- Sets. */

static sl_named_versions of_release(sl_arena *arena, const json_t *release)
{
    sl_named_versions versions = {0};
    SL_JSON_EACH (version, sl_json_at(release, "versions"))
        add_source(arena, &versions, version, sl_json_str(version, "revision"));
    return versions;
}

static bool has_name(sl_named_versions versions, const char *name)
{
    SL_EACH (version, versions)
        if (sl_equal(version->name, name))
            return true;
    return false;
}

/* Without waves, a version is released once every Application of its source has it. */
static void add_applications(sl_pass *pass, const sl_object *set, sl_object_versions *out)
{
    sl_objects apps = sl_owned(pass, set, &sl_kind_application);
    SL_LIST(sl_object_versions) all = {0};
    SL_EACH (app, apps) {
        sl_object_versions own = of_application(pass->arena, app->json);
        *SL_PUSH(pass->arena, all) = own;
        SL_EACH (version, own.wanted)
            add(pass->arena, &out->wanted, *version);
    }
    SL_EACH (version, out->wanted) {
        size_t having = 0, lacking = 0;
        SL_EACH (own, all) {
            bool has = sl_versions_have(own->released, *version);
            having += has;
            lacking += !has && has_name(own->wanted, version->name);
        }
        if (having && !lacking)
            add(pass->arena, &out->released, *version);
    }
}

static sl_object_versions of_set(sl_pass *pass, const sl_object *set)
{
    const json_t *release = sl_json_at(set->json, "status", "release");
    sl_object_versions out = {.released = of_release(pass->arena, release),
                              .stable = of_release(pass->arena, sl_json_at(release, "stable"))};
    add_sources(pass->arena, &out.wanted, sl_json_at(set->json, "spec", "template", "spec"), NULL);
    const char *asked = sl_json_str(release, "rollbackTo");
    out.restored = of_release(
        pass->arena, asked ? sl_json_find(sl_json_at(set->json, "status", "history"), "id", asked)
                           : sl_json_at(release, "rollback", "target"));
    if (!release)
        add_applications(pass, set, &out);
    return out;
}

/* ---- Rollouts. */

static void add_images(sl_arena *arena, sl_named_versions *versions, const json_t *workload)
{
    SL_JSON_EACH (container, sl_json_at(workload, "spec", "template", "spec", "containers")) {
        const char *image = sl_or(sl_json_str(container, "image"), "");
        const char *name = sl_last_part(sl_arena_strndup(arena, image, strcspn(image, "@")));
        size_t length = strcspn(name, ":");
        if (name[length])
            add(arena, versions,
                (sl_named_version){sl_arena_strndup(arena, name, length), name + length + 1});
    }
}

static void add_images_of_set(sl_pass *pass, sl_named_versions *versions, const sl_object *rollout,
                              const char *hash)
{
    sl_objects sets = sl_owned(pass, rollout, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), hash))
            add_images(pass->arena, versions, set->json);
}

/* With a workloadRef, the current ReplicaSet has the template, unless a rollback has replaced it.
 */
static sl_object_versions of_rollout(sl_pass *pass, const sl_object *rollout)
{
    const char *current = rollout_status_read(rollout->json).current_hash;
    const char *asked = sl_json_str(sl_rolled_back_read(pass->arena, rollout->json), "hash");
    sl_named_versions images = {0}, restored = {0};
    add_images(pass->arena, &images, rollout->json);
    if (asked || sl_rolled_back_message(rollout->json))
        add_images_of_set(pass, &restored, rollout, sl_or(asked, current));
    else if (sl_json_at(rollout->json, "spec", "workloadRef"))
        add_images_of_set(pass, &images, rollout, current);
    return (sl_object_versions){images, images, .restored = restored};
}

sl_object_versions sl_versions_of(sl_pass *pass, const sl_object *object)
{
    if (object->ref.kind == &sl_kind_rollout)
        return of_rollout(pass, object);
    return object->ref.kind == &sl_kind_application ? of_application(pass->arena, object->json)
                                                    : of_set(pass, object);
}
