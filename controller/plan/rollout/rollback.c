#include "plan/rollout/rollback.h"

#include "api/meta.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "pass/command.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/history_limit.h"
#include "plan/rollout/replica_sets.h"

static sl_release_key key_of_template(sl_arena *arena, const json_t *template)
{
    return (sl_release_key){sl_arena_strdup(arena, sl_json_digest(template).hex)};
}

static sl_release_key key_of_set(const sl_replica_set *set)
{
    return (sl_release_key){sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION)};
}

static bool refuses(sl_arena *arena, const json_t *record, const json_t *template)
{
    const json_t *refused = sl_json_at(record, "refused");
    return refused && sl_refused_find(refused, key_of_template(arena, template));
}

/* ---- The planner's part. */

int rollout_rollback_observe(rollout_observed *seen, sl_error *err)
{
    sl_pass *pass = seen->pass;
    const json_t *record = sl_rolled_back_read(pass->arena, pass->self->json);
    const char *hash = sl_json_str(record, "hash");
    bool refused = refuses(pass->arena, record, seen->spec.template);
    /* A Rollout that was restored without its status has nothing to keep. */
    if ((!hash && !refused) || !seen->stored.stable_hash)
        return 0;

    seen->rollback = (rollout_rollback){true, hash, refused, seen->spec.template};
    hash = sl_or(hash, seen->stored.stable_hash);
    const sl_replica_set *set = sl_replica_set_by_hash(sl_replica_sets_read(pass), hash);
    if (!set)
        return sl_error_set(err, -ENOENT,
                            "it is rolled back, and the ReplicaSet %s-%s is gone. Roll back to "
                            "another revision, or release the spec: %s",
                            pass->self->ref.name, hash, sl_command_for_self(pass, "retry"));
    seen->spec.template = sl_template_bare(pass, set->object->json, NULL);
    seen->rollback.digest = key_of_set(set).digest;
    return 0;
}

bool rollout_rollback_is_reported(const rollout_status *status, const json_t *rollout,
                                  const json_t *workload)
{
    bool reported = status->conditions[ROLLOUT_ROLLED_BACK].status;
    if (!sl_annotation(rollout, SL_ROLLED_BACK_ANNOTATION) || !status->stable_hash)
        return !reported;
    SL_AUTO_ARENA arena = {0};
    const json_t *record = sl_rolled_back_read(&arena, rollout);
    if (sl_json_str(record, "hash"))
        return reported && sl_equal(sl_json_str(record, "hash"), status->current_hash);
    const json_t *template = sl_pod_template_of(workload ? workload : rollout);
    return !template || reported == refuses(&arena, record, template);
}

void rollout_rollback_annotate(const rollout_observed *seen, json_t *annotations)
{
    if (!seen->rollback.hash || !sl_equal(seen->rollback.hash, seen->stored.stable_hash) ||
        !rollout_status_promoted(&seen->stored))
        return;
    sl_arena *arena = seen->pass->arena;
    json_t *record = sl_rolled_back_read(arena, seen->pass->self->json);
    json_object_del(record, "hash");
    sl_json_set_str(annotations, SL_ROLLED_BACK_ANNOTATION, sl_rolled_back_text(arena, record));
}

/* ---- Commands. */

/* A pause would keep the pods as they are, so it ends in the same write. */
static void write_record(const rollout_observed *seen, const json_t *record)
{
    sl_pass *pass = seen->pass;
    json_t *patch = sl_pack(pass, "{s:{s:{s:s?}}}", "metadata", "annotations",
                            SL_ROLLED_BACK_ANNOTATION, sl_rolled_back_text(pass->arena, record));
    if (seen->spec.paused && sl_json_at(record, "hash"))
        json_object_set_new(sl_json_ensure(patch, "spec"), "paused", json_false());
    sl_patch(pass, pass->self, patch);
}

static sl_release_key key_of_spec(const rollout_observed *seen)
{
    return key_of_template(seen->pass->arena, seen->rollback.in_force ? seen->rollback.spec_template
                                                                      : seen->spec.template);
}

static int check_target(const rollout_observed *seen, const sl_replica_set *target, const char *id,
                        sl_error *err)
{
    const char *heading_for = sl_or(seen->rollback.hash, seen->stored.current_hash);
    if (!target)
        return sl_error_set(err, -ENOENT, "revision %s is not kept", id);
    if (sl_equal(target->hash, heading_for))
        return sl_error_set(err, -EALREADY, "revision %s is the current one", id);
    if (sl_equal(key_of_set(target).digest, key_of_spec(seen).digest))
        return sl_error_set(err, -EALREADY, "the spec has revision %s%s%s", id,
                            seen->rollback.in_force ? ". To release it again: " : "",
                            seen->rollback.in_force ? sl_command_for_self(seen->pass, "retry")
                                                    : "");
    return 0;
}

int rollout_rollback_begin(const rollout_observed *seen, const sl_command *command, sl_error *err)
{
    const char *id = command->to;
    sl_arena *arena = seen->pass->arena;
    sl_replica_sets sets = sl_replica_sets_read(seen->pass);
    int64_t revision = 0;
    const sl_replica_set *target =
        sl_parse_int(id, &revision) ? sl_replica_set_by_revision(sets, revision) : NULL;
    int r = check_target(seen, target, sl_or(id, ""), err);
    if (r < 0)
        return r;
    /* Its deletion may be on its way, and no write to the Rollout could stop that. */
    if (rollout_history_drops(sets, target, &seen->stored, seen->spec.revisions_kept))
        return sl_error_set(err, -ENOENT,
                            "revision %s is past revisionHistoryLimit, and is being deleted", id);

    json_t *record = sl_rolled_back_read(arena, seen->pass->self->json);
    json_t *refused = sl_json_at(record, "refused");
    if (command->unnamed && sl_refused_find(refused, key_of_set(target)))
        return sl_error_set(err, -EALREADY, "a person has rolled revision %s back", id);
    SL_EACH (set, sets)
        if (set->revision > target->revision)
            refused = sl_refused_with(arena, refused, key_of_set(set), key_of_set(target));
    sl_json_set(record, "refused",
                sl_refused_with(arena, refused, key_of_spec(seen), key_of_set(target)));
    sl_json_set_str(record, "hash", target->hash);
    write_record(seen, record);
    return 0;
}

void rollout_rollback_end(const rollout_observed *seen)
{
    sl_arena *arena = seen->pass->arena;
    json_t *record = sl_rolled_back_read(arena, seen->pass->self->json);
    json_object_del(record, "hash");
    sl_json_set(record, "refused",
                sl_refused_without(arena, sl_json_at(record, "refused"), key_of_spec(seen)));
    write_record(seen, record);
}
