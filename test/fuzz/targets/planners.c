/* Input: {now, luck, objects: [SELF, ...]}, the objects of a cluster at one time. Every planner of
 * SELF's kind makes a few passes over it, whose writes the simulator's API server carries out. A
 * person's command and `sluice status` read it too. `luck` seeds what calls are answered, and how
 * much time goes by between passes.
 *
 * The simulator writes most seeds (test/sim/samples.h), and object_mutator.c changes them. */
#include "api/argo.h"
#include "api/kinds.h"
#include "api/meta.h"
#include "api/server.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "domain/revision.h"
#include "engine/planner_table.h"
#include "fuzz.h"
#include "plan/application/application.h"
#include "plan/appset/appset.h"
#include "plan/experiment/experiment.h"
#include "plan/rollout/rollout.h"
#include "status_tree/status_tree.h"

#define ROUNDS 3
#define NAMESPACE "shop"
#define COMMIT "000000000000000000000000000000000000002f"
#define DIGEST "sha256:0000000000000000000000000000000000000000000000000000000000000002"

typedef struct cluster {
    sl_arena *arena;
    sim_api api;
    sl_store store;
    sl_ref self;
    int64_t now_ms;
    uint64_t luck;
    sl_map answers;
    sl_memo memo;
    sl_command command;
} cluster;

static void cluster_done(cluster *c)
{
    sl_memo_done(&c->memo);
    sl_map_done(&c->answers, NULL);
    sl_store_done(&c->store);
    sim_api_done(&c->api);
}

static size_t pick(cluster *c, size_t bound)
{
    return fuzz_pick(&c->luck, bound);
}

/* ---- Answers. */

/* The source has what is deployed, with or without one more object. */
static json_t *render(cluster *c)
{
    json_t *manifests = sl_arena_pack(c->arena, "[]");
    sl_objects all = sim_api_list(&c->api, c->arena, (sl_ref){0});
    SL_EACH (object, all)
        if (sl_annotation(object->json, SL_TRACKING_ANNOTATION))
            json_array_append_new(
                manifests, json_pack("{s:s, s:s, s:{s:s, s:O}, s:O*, s:O*}", "apiVersion",
                                     object->ref.kind->api_version, "kind", object->ref.kind->name,
                                     "metadata", "name", object->ref.name, "annotations",
                                     sl_json_at(object->json, "metadata", "annotations"), "spec",
                                     sl_json_at(object->json, "spec"), "data",
                                     sl_json_at(object->json, "data")));
    if (pick(c, 2))
        json_array_append_new(manifests, json_pack("{s:s, s:s, s:{s:s}}", "apiVersion", "v1",
                                                   "kind", "ConfigMap", "metadata", "name", "new"));
    return manifests;
}

static json_t *run_job(cluster *c, const sl_job *job)
{
    if (sl_equal(job->name, SL_JOB_RENDER))
        return sl_arena_pack(c->arena, "{s:O}", "manifests", render(c));
    if (sl_equal(job->name, SL_JOB_CHART_VERSIONS))
        return sl_arena_pack(c->arena, "{s:s}", "versions", "1.3.0 1.2.0 1.1.0");
    if (sl_equal(job->name, SL_JOB_CHART_DIGEST))
        return sl_arena_pack(c->arena, "{s:O?, s:s}", "version", sl_json_at(job->input, "version"),
                             "digest", DIGEST);
    if (sl_one_of(job->name, SL_STRINGS(SL_JOB_GIT_COMMIT, SL_JOB_GIT_WRITE_BACK)))
        return sl_arena_pack(c->arena, "{s:s}", "commit", COMMIT);
    return sl_arena_pack(c->arena, "{}");
}

static json_t *run_plugin(cluster *c, const sl_plugin_call *call)
{
    static const char *const phases[] = {"PHASE_SUCCESSFUL", "PHASE_FAILED", "PHASE_RUNNING",
                                         "PHASE_ERROR"};
    if (sl_skip_prefix(call->method, "MetricPlugin/") && pick(c, 2))
        return sl_arena_pack(c->arena, "{s:f}", "number", pick(c, 2) ? 0.25 : 0.75);
    return sl_arena_pack(c->arena, "{s:s, s:i, s:i}", "phase", phases[pick(c, SL_COUNT(phases))],
                         "requeue_after_ms", 1000, "resume_after_ms", 1000);
}

static sl_reply serve(cluster *c, const sl_async_call *call)
{
    if (pick(c, 16) == 0)
        return (sl_reply){-EIO, "it has died"};
    if (call->target == SL_CALL_CLUSTER)
        return sim_api_serve(&c->api, &call->request, 0);
    return (sl_reply){.body = call->target == SL_CALL_JOB ? run_job(c, &call->job)
                                                          : run_plugin(c, &call->plugin_call)};
}

/* A lookup is answered at once, or few passes would get past the first. */
static const sl_answer *answer(const sl_async_call *call, void *userdata)
{
    cluster *c = userdata;
    sl_answer *given = sl_map_get(&c->answers, call->id);
    if (given || (!call->shared && pick(c, 4) == 0))
        return given;

    sl_reply reply = serve(c, call);
    given = SL_NEW(c->arena, sl_answer, 1);
    *given = (sl_answer){{reply.code, reply.error, .started_ms = c->now_ms,
                          .answered_ms = c->now_ms, .backoff_ms = 30 * SL_SECOND},
                         reply.body ? sl_arena_own(c->arena, sl_json_dump(reply.body)) : NULL};
    sl_map_put(&c->answers, call->id, given);
    return given;
}

/* ---- Passes. */

sl_table *__real_sl_store_table(sl_store *store, sl_ref ref);
sl_table *__wrap_sl_store_table(sl_store *store, sl_ref ref);

/* By the linker's --wrap, a table is loaded as it is made, so that no time goes into void passes.
 */
sl_table *__wrap_sl_store_table(sl_store *store, sl_ref ref)
{
    sl_table *table = __real_sl_store_table(store, ref);
    sim_api_load(store->userdata, table);
    return table;
}

static void watch(const sim_change *change, void *userdata)
{
    cluster *c = userdata;
    sl_table *table = sl_store_find(&c->store, change->ref);
    if (table && change->after)
        sl_table_put(table, change->after);
    else if (table)
        sl_table_remove(table, change->before);
}

static void carry_out(cluster *c, sl_pass *pass)
{
    for (size_t i = 0; i < pass->writes.count; i++) {
        const sl_request *write = &pass->writes.items[i];
        REQUIRE(write->body || write->verb == SL_DELETE);
        sl_reply reply = sim_api_serve(&c->api, write, c->now_ms);
        if (reply.code < 0 && !write->group)
            return;
        if (reply.code == 0)
            sl_pass_wrote(pass, i, reply.body);
    }
}

static void run(cluster *c, sl_planner_fn *planner)
{
    static const char *home[] = {NAMESPACE};
    static const sl_settings settings = {.home_namespace = NAMESPACE,
                                         .config_map = "sluice-config",
                                         .application_namespaces = {home, 1},
                                         .chart_interval_ms = SL_MINUTE};
    sl_pass pass = {c->arena,           &settings,        c->now_ms,    .memo = &c->memo,
                    .store = &c->store, .answer = answer, .userdata = c};
    pass.self = sl_get(&pass, c->self);
    if (pass.self)
        planner(&pass);
    carry_out(c, &pass);
    sl_pass_done(&pass);
}

static void show_status(sl_pass *pass)
{
    REQUIRE(sl_status_tree(pass, pass->self));
}

static sl_command_fn *commands_of(const sl_kind *kind)
{
    return kind == &sl_kind_rollout           ? sl_rollout_apply_command
           : kind == &sl_kind_experiment      ? sl_experiment_apply_command
           : kind == &sl_kind_application     ? sl_application_apply_command
           : kind == &sl_kind_application_set ? sl_appset_apply_command
                                              : NULL;
}

static void give_command(sl_pass *pass)
{
    const cluster *c = pass->userdata;
    sl_error err = {""};
    if (fuzz_refused(commands_of(c->self.kind)(pass, &c->command, &err), &err))
        pass->writes.count = 0;
}

/* A set's releases have digests for ids, and those of the other kinds are counted from 1. */
static const char *rollback_target(cluster *c, const json_t *input)
{
    const json_t *self = json_array_get(sl_json_at(input, "objects"), 0);
    const json_t *history = sl_json_at(self, "status", "history");
    return sl_or(sl_json_str(json_array_get(history, pick(c, json_array_size(history))), "id"),
                 sl_arena_format(c->arena, "%zu", pick(c, 4)));
}

/* Returns whether an API server could hold them all. */
static bool restore(cluster *c, const json_t *objects)
{
    SL_JSON_EACH (object, objects) {
        const sim_kind *kind = sim_kind_named(sl_json_str(object, "kind"));
        if (!kind || sl_empty(sl_name(object)) || sl_empty(sl_uid(object)) ||
            !sl_equal(sl_namespace(object), NAMESPACE))
            return false;
        sim_api_restore(&c->api, object);
        if (object_index == 0)
            c->self = (sl_ref){NULL, kind->kind, NAMESPACE, sl_name(object)};
    }
    return c->self.kind;
}

void fuzz_one(fuzz_input *in)
{
    static const int64_t waits_ms[] = {0, SL_SECOND, 5 * SL_SECOND, SL_MINUTE, 11 * SL_HOUR};
    const json_t *input = fuzz_json(in);
    SL_CLEANUP(cluster_done)
    cluster c = {in->arena,
                 {in->arena, &c.now_ms, .changed = watch, .userdata = &c},
                 .store.userdata = &c.api,
                 .now_ms = sl_json_time(input, "now"),
                 .luck = (uint64_t)sl_json_int(input, "luck")};
    if (c.now_ms <= 0 || !restore(&c, sl_json_at(input, "objects")))
        return;

    if (commands_of(c.self.kind)) {
        run(&c, show_status);
        c.command = (sl_command){pick(&c, SL_COMMAND_ROLLBACK + 1), .full = pick(&c, 2),
                                 .to = rollback_target(&c, input)};
        if (pick(&c, 3) == 0)
            run(&c, give_command);
    }
    for (int round = 0; round < ROUNDS; round++) {
        c.now_ms += waits_ms[pick(&c, SL_COUNT(waits_ms))];
        for (const sl_planner *planner = sl_planners; planner->plan; planner++)
            if (planner->kind == c.self.kind)
                run(&c, planner->plan);
    }
}
