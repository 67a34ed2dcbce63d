/* One Application that follows a chart, while people push versions, set them back, sync, abort and
 * tamper with what it deployed. Only an allowed version that is old enough may be pinned, a sync
 * keeps the order of its waves, and nothing is deleted that is not the Application's. */
#include "plan/chart/chart.h"

#include <inttypes.h>
#include <string.h>

#include "api/kinds.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "controller.h"
#include "domain/jobs.h"
#include "domain/revision.h"
#include "domain/rolled_back.h"
#include "fakes/fakes.h"
#include "people.h"
#include "plan/application/application.h"
#include "plan/rollout/rollout.h"
#include "promises.h"
#include "scenario.h"
#include "scenarios/parts.h"
#include "scenarios/random_values.h"

#define NAME "cart"
#define MAX_VARIANTS 16
#define TRACKING_ID "argocd.argoproj.io/tracking-id"

typedef struct variant {
    enum {
        GOOD,
        FAILS_HOOK, /* its PreSync hook, if the chart has hooks */
        FAILS_TO_RENDER,
        NOT_A_CHART,
        NOT_ALLOWED, /* by the constraint: its tag is 1.N.0-rc */
    } fate;
    int64_t pushed_ms;
    bool was_healthy;
    bool migrated, verified; /* its PreSync and its PostSync hook have succeeded */
    bool left; /* by a person's rollback, and neither retried nor gone back to since */
} variant;

typedef struct chart {
    int64_t min_age_ms;
    bool cascades, has_hooks, is_random;
    sim_random_values random_values;
    int64_t head;
    variant variants[MAX_VARIANTS];
    bool pinned;     /* the version that it has is the controller's choice */
    int64_t refused; /* the newest that was pinned, and then set back */
    bool aborted;    /* some sync was */
    bool extra_deleted, rollout_deleted, token_deleted; /* by a person */
    bool abandoned; /* an Application has gone without its objects, which the next need not know */
} chart;

static json_t *app_of(world *w)
{
    return sim_get(w, &sl_kind_application, NAME);
}

static int64_t wanted_by(const json_t *app)
{
    return sim_variant(sl_json_str(app, "spec", "source", "targetRevision"));
}

static bool may_be_pinned(const variant *subject)
{
    return subject->fate <= FAILS_TO_RENDER;
}

static void create(world *w)
{
    chart *self = w->state;
    self->pinned = false;
    self->refused = 0;
    for (int64_t number = 0; number <= self->head; number++)
        self->variants[number].left = false;
    sim_create(w, &sl_kind_application,
               sim_yaml(w,
                        "{metadata: {name: " NAME ", finalizers: [%s], annotations: {"
                        " argocd-image-updater.argoproj.io/chart-version: '^1',"
                        " sluice.dev/chart-min-age: %s}}, spec: {project: default,"
                        " destination: {name: in-cluster, namespace: " SIM_NAMESPACE "},"
                        " source: {repoURL: registry.test/charts, chart: cart,"
                        "  targetRevision: 1.1.0},"
                        " syncPolicy: {automated: {prune: true, selfHeal: true}}}}",
                        self->cascades ? "resources-finalizer.argocd.argoproj.io" : "",
                        sl_duration_format(self->min_age_ms).text));
}

static void begin(world *w)
{
    chart *self = w->state = SL_NEW(&w->arena, chart, 1);
    self->min_age_ms = sim_pick(w, 2) * 5 * SL_SECOND;
    self->cascades = sim_chance(w, 50);
    self->has_hooks = sim_chance(w, 50);
    self->is_random = sim_chance(w, 70);
    self->head = 1;
    /* url: registry.test/charts, username: ci, password: SIM_SECRET */
    sim_create(w, &sl_kind_secret,
               sim_yaml(w, "{metadata: {name: registry,"
                           " labels: {argocd.argoproj.io/secret-type: repository}},"
                           " data: {url: cmVnaXN0cnkudGVzdC9jaGFydHM=, username: Y2k=,"
                           " password: aHVudGVyMg==}}"));
    create(w);
}

/* ---- People, the registry and the plugin. */

static void push(world *w)
{
    chart *self = w->state;
    variant *pushed = &self->variants[++self->head];
    pushed->fate = sim_chance(w, 75) ? GOOD : FAILS_TO_RENDER + sim_pick(w, 3);
    if (self->has_hooks && sim_chance(w, 12))
        pushed->fate = FAILS_HOOK;
    pushed->pushed_ms = w->now_ms;
    sim_trace(w, "a person pushes variant %" PRId64 ", fate %d", self->head, pushed->fate);
    if (sim_chance(w, 85))
        sim_webhook(w, "charts/cart");
}

/* A version below the spec's that a person has rolled back, or 0. */
static int64_t left_version(world *w)
{
    const chart *self = w->state;
    for (int64_t number = wanted_by(app_of(w)) - 1; number > 0; number--)
        if (self->variants[number].left && may_be_pinned(&self->variants[number]))
            return number;
    return 0;
}

static void set_back(world *w, int64_t earlier)
{
    chart *self = w->state;
    int64_t present = wanted_by(app_of(w));
    if (earlier >= present || !may_be_pinned(&self->variants[earlier]))
        return;
    self->refused = self->pinned ? present : self->refused;
    self->pinned = false;
    if (self->variants[earlier].left)
        sim_note(w, SIM_REFUSED_COMES_BACK);
    sim_edit(w, &sl_kind_application, NAME,
             sim_yaml(w, "{spec: {source: {targetRevision: %s}}}", sim_version(w, earlier)));
}

static int allow_all(sl_pass *pass, const sl_command *command, sl_error *err)
{
    (void)command;
    return sl_chart_allow(pass, NULL, err);
}

static void command(world *w, sl_command_verb verb)
{
    chart *self = w->state;
    sl_command given = {verb, .full = verb == SL_COMMAND_PROMOTE, .prune = true};
    if (verb == SL_COMMAND_PROMOTE)
        sim_command(w, &sl_kind_rollout, NAME, sl_rollout_apply_command, given);
    else if (verb == SL_COMMAND_RETRY &&
             sim_command(w, &sl_kind_application, NAME, allow_all, given))
        self->refused = 0;
    else if (verb != SL_COMMAND_RETRY &&
             sim_command(w, &sl_kind_application, NAME, sl_application_apply_command, given))
        self->aborted |= verb == SL_COMMAND_ABORT;
}

static int64_t last_synced(const json_t *app)
{
    const json_t *state = sl_json_at(app, "status", "operationState");
    return sim_variant(sl_or(sl_json_str(state, "syncResult", "revision"),
                             sl_json_str(state, "operation", "sync", "revision")));
}

static void roll_back(world *w)
{
    chart *self = w->state;
    const json_t *app = app_of(w), *kept = sl_json_at(app, "status", "history");
    int64_t count = (int64_t)json_array_size(kept);
    const json_t *target = count ? json_array_get(kept, (size_t)sim_pick(w, count)) : NULL;
    const char *id = sim_text(w, "%" PRId64, sl_json_int(target, "id"));
    if (!sim_command(w, &sl_kind_application, NAME, sl_application_apply_command,
                     (sl_command){SL_COMMAND_ROLLBACK, .to = id}))
        return;
    SL_JSON_EACH (entry, kept)
        if (sl_json_int(entry, "id") > sl_json_int(target, "id"))
            self->variants[sim_variant(sl_json_str(entry, "revision"))].left = true;
    self->variants[last_synced(app)].left = true;
    self->variants[sim_variant(sl_json_str(app, "operation", "sync", "revision"))].left = true;
    self->variants[sim_variant(sl_json_str(target, "revision"))].left = false;
}

static bool retry(world *w)
{
    chart *self = w->state;
    const char *record = sl_annotation(app_of(w), SL_ROLLED_BACK_ANNOTATION);
    bool taken = sim_command(w, &sl_kind_application, NAME, sl_application_apply_command,
                             (sl_command){SL_COMMAND_RETRY});
    if (!sl_equal(record, sl_annotation(app_of(w), SL_ROLLED_BACK_ANNOTATION)))
        self->variants[sim_variant(sl_json_str(app_of(w), "operation", "sync", "revision"))].left =
            false;
    return taken;
}

static void meddle(world *w, int turn)
{
    static const sl_command_verb verbs[] = {SL_COMMAND_SYNC, SL_COMMAND_ABORT, SL_COMMAND_PROMOTE,
                                            SL_COMMAND_RETRY};
    chart *self = w->state;
    int64_t choice = turn == 0 ? 0 : sim_pick(w, 100);
    if (!app_of(w)) {
        create(w);
    } else if (left_version(w) && sim_chance(w, 70)) {
        set_back(w, left_version(w));
    } else if (turn > 0 && sim_chance(w, 18)) {
        if (sim_chance(w, 75))
            roll_back(w);
        else
            retry(w);
    } else if (choice < 25) {
        push(w);
    } else if (choice < 40) {
        set_back(w, left_version(w) ? left_version(w) : 1 + sim_pick(w, wanted_by(app_of(w)) - 1));
    } else if (choice < 42 && !sl_json_at(app_of(w), "operation")) {
        sim_random_values_lose(w, &self->random_values);
    } else if (choice < 45) {
        sim_delete(w, &sl_kind_config_map, "token");
        self->token_deleted = true;
    } else if (choice < 49) {
        sim_edit(w, &sl_kind_config_map, "settings", sim_yaml(w, "{data: {variant: '0'}}"));
    } else if (choice < 60) {
        sim_delete(w, &sl_kind_config_map, "extra");
        self->extra_deleted = true;
        if (!sim_get(w, &sl_kind_config_map, "extra"))
            sim_create(w, &sl_kind_config_map, sim_yaml(w, "{metadata: {name: extra}}"));
    } else if (choice < 64) {
        sim_delete(w, &sl_kind_rollout, NAME);
        self->rollout_deleted = true;
    } else if (choice < 70) {
        sim_delete(w, &sl_kind_application, NAME);
        self->abandoned = !self->cascades;
        if (!app_of(w))
            create(w);
    } else {
        command(w, SIM_ANY(w, verbs));
    }
}

/* A sync that has failed is not tried again. A person repeats only one that had cause to fail. */
static bool nudge(world *w)
{
    const chart *self = w->state;
    const json_t *state = sl_json_at(app_of(w), "status", "operationState");
    bool rolled_back = sl_rolled_back_message(app_of(w));
    const char *failure = sl_json_str(sl_condition(app_of(w), "SyncError"), "message");
    if (rolled_back && !sl_equal(sl_json_str(state, "phase"), "Succeeded"))
        failure = sl_json_str(state, "message");
    bool had_cause =
        failure && (self->aborted || strstr(failure, SIM_INJECTED) ||
                    (self->extra_deleted && strstr(failure, "/extra: it was deleted")) ||
                    (self->token_deleted && strstr(failure, "/token: it was deleted")) ||
                    (self->rollout_deleted && strstr(failure, "/" NAME ": it was deleted")));
    if (!had_cause || strstr(failure, SIM_VERDICT))
        return false;
    if (rolled_back)
        return retry(w);
    command(w, SL_COMMAND_SYNC);
    return true;
}

static json_t *config_map(world *w, const char *name, int wave, int64_t number)
{
    return sim_yaml(w,
                    "{apiVersion: v1, kind: ConfigMap, data: {variant: '%" PRId64 "'}, metadata:"
                    " {name: %s, annotations: {argocd.argoproj.io/sync-wave: '%d'}}}",
                    number, name, wave);
}

static json_t *hook(world *w, const char *name, const char *phase, int64_t number)
{
    return sim_yaml(w,
                    "{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations:"
                    " {argocd.argoproj.io/hook: %s}}, spec: {template: {spec:"
                    " {restartPolicy: Never, containers: [{name: c, image: '%" PRId64 "'}]}}}}",
                    name, phase, number);
}

static bool job_succeeds(world *w, const json_t *job)
{
    variant *subject = &((chart *)w->state)->variants[sim_variant(sim_image_of(job))];
    bool succeeds = subject->fate != FAILS_HOOK;
    *(sl_equal(sl_name(job), "migrate") ? &subject->migrated : &subject->verified) = succeeds;
    sim_note(w, succeeds ? SIM_HOOK_SUCCEEDS : SIM_HOOK_FAILS);
    return succeeds;
}

/* A Rollout, then `settings`. Every other variant has `extra` too, so the rest prune it. */
static sl_reply render(world *w, int64_t number)
{
    const chart *self = w->state;
    if (self->variants[number].fate == FAILS_TO_RENDER)
        return (sl_reply){-EINVAL, SIM_BROKEN};
    json_t *rollout = sim_rollout(w, NAME, sim_text(w, "%" PRId64, number));
    sl_json_set(sim_canary_of(rollout), "steps",
                sim_pack(w, "[O]", sim_plugin_step(w, "acme/check", 0)));
    return (sl_reply){.body =
                          sim_pack(w, "{s:[O, O, O*, O*, O*]}", "manifests", rollout,
                                   config_map(w, "settings", 1, number),
                                   number % 2 ? config_map(w, "extra", 0, number) : NULL,
                                   self->has_hooks ? hook(w, "migrate", "PreSync", number) : NULL,
                                   self->has_hooks ? hook(w, "verify", "PostSync", number) : NULL)};
}

static sl_reply list_versions(world *w)
{
    const chart *self = w->state;
    sl_strings tags = {0};
    for (int64_t number = self->head; number > 0; number--)
        *SL_PUSH(&w->arena, tags) =
            sim_text(w, "%s%s", sim_version(w, number),
                     self->variants[number].fate == NOT_ALLOWED ? "-rc" : "");
    return (sl_reply){.body = sim_pack(w, "{s:s}", "versions", sl_join(&w->arena, tags, " "))};
}

static sl_reply serve(world *w, const sl_async_call *call)
{
    const chart *self = w->state;
    sl_reply reply;
    if (call->target == SL_CALL_PLUGIN)
        return sim_is_verdict_due(w, &call->plugin_call, &reply) ? sim_verdict(w, true) : reply;
    if (sl_equal(call->job.name, SL_JOB_RENDER)) {
        reply = render(w, sim_variant_to_render(&call->job));
        if (reply.code == 0 && self->is_random)
            sim_random_values_render(w, &call->job, reply.body);
        return reply;
    }
    if (sl_equal(call->job.name, SL_JOB_CHART_VERSIONS))
        return list_versions(w);
    if (self->variants[sim_variant(sl_json_str(call->job.input, "version"))].fate == NOT_A_CHART)
        return (sl_reply){-SL_ENOTCHART, "it is an image"};
    return sim_digest(w, &call->job);
}

/* ---- What must hold after every write. */

static void check_pin(world *w, int64_t from, int64_t to)
{
    chart *self = w->state;
    const variant *chosen = &self->variants[to];
    const char *blocked_reason = to < from                ? "is older"
                                 : !may_be_pinned(chosen) ? "is not an allowed chart"
                                 : to <= self->refused    ? "a person has refused"
                                 : w->now_ms < chosen->pushed_ms + self->min_age_ms ? "is too young"
                                                                                    : NULL;
    if (blocked_reason)
        sim_fail(w, "variant %" PRId64 " is replaced by %" PRId64 ", which %s", from, to,
                 blocked_reason);
    self->pinned = true;
}

static bool is_by_hand(const json_t *holder)
{
    return sl_json_at(holder, "operation", "initiatedBy", "username");
}

static void check_application(world *w, const json_t *before, const json_t *after)
{
    if (wanted_by(before) != wanted_by(after))
        check_pin(w, wanted_by(before), wanted_by(after));
    const json_t *state = sl_json_at(after, "status", "operationState");
    const json_t *begun = sl_json_at(after, "operation", "sync");
    int64_t number = sim_variant(sl_json_str(begun, "revision"));
    /* If a rollback is aborted before it begins, what still runs is repaired as before. */
    bool repairs = sl_json_at(begun, "autoHealAttemptsCount") && number == last_synced(before);
    if (begun && !is_by_hand(after) &&
        !sl_json_equal(begun, sl_json_at(before, "operation", "sync")) &&
        ((const chart *)w->state)->variants[number].left && !repairs)
        sim_fail(w, "a version is synced that a person has rolled back");
    if (is_by_hand(before) && !is_by_hand(after) && !sl_being_deleted(after) &&
        (!is_by_hand(state) || !sl_json_at(state, "finishedAt")))
        sim_fail(w, "a person's sync was lost");
}

static int64_t variant_in(const json_t *config)
{
    return sim_variant(sl_json_str(config, "data", "variant"));
}

static void check_hooks(world *w, const sim_change *change)
{
    const chart *self = w->state;
    int64_t number = sim_variant(sim_image_of(change->after));
    if (sim_is(change, &sl_kind_rollout, NAME) && !self->variants[number].migrated)
        sim_fail(w, "variant %" PRId64 " is deployed before its PreSync hook has succeeded",
                 number);
    if (sim_is(change, &sim_kind_job, "verify") && !self->variants[number].was_healthy)
        sim_fail(w, "the PostSync hook of variant %" PRId64 " runs before it is Healthy", number);

    const json_t *state = sl_json_at(change->after, "status", "operationState");
    number = sim_variant(sl_json_str(state, "syncResult", "revision"));
    if (sl_equal(sl_json_str(state, "phase"), "Succeeded") && !self->variants[number].verified)
        sim_fail(w, "a sync of variant %" PRId64 " has Succeeded, but its PostSync hook has not",
                 number);
}

static void check(world *w, const sim_change *change)
{
    chart *self = w->state;
    if (sim_is(change, &sl_kind_rollout, NAME) && sim_is_healthy(change->after))
        self->variants[sim_variant(sim_image_of(change->after))].was_healthy = true;
    sim_random_values_check(w, &self->random_values, change);
    if (!change->planned_ms)
        return;

    if (self->has_hooks && change->after)
        check_hooks(w, change);
    if (sim_is(change, &sl_kind_application, NAME) && change->after)
        check_application(w, change->before, change->after);
    if (sim_is(change, &sl_kind_config_map, "settings") && change->after &&
        variant_in(change->after) != variant_in(change->before) &&
        !self->variants[variant_in(change->after)].was_healthy)
        sim_fail(w, "the second sync wave of variant %" PRId64 " comes before the first is Healthy",
                 variant_in(change->after));
    if (sim_is(change, &sl_kind_config_map, NULL) &&
        (!change->after || sl_being_deleted(change->after)) &&
        !sl_annotation(change->before, TRACKING_ID))
        sim_fail(w, "a ConfigMap is deleted that is not the Application's");
}

/* ---- The end. */

static bool is_ours(world *w, const sl_kind *kind, const char *name)
{
    return sl_annotation(sim_get(w, kind, name), TRACKING_ID);
}

static void check_deployed(world *w, const json_t *app, int64_t number)
{
    const chart *self = w->state;
    bool has_extra = is_ours(w, &sl_kind_config_map, "extra");
    const json_t *rollout = sim_get(w, &sl_kind_rollout, NAME);
    const char *sync = sl_json_str(app, "status", "sync", "status"),
               *health = sl_json_str(app, "status", "health", "status");
    if (sl_equal(sync, "Synced") != (number == wanted_by(app)) || !sl_equal(health, "Healthy") ||
        sl_json_at(app, "operation"))
        sim_fail(w, "it came to rest %s and %s: %s", sync, health,
                 sl_or(sl_json_str(app, "status", "operationState", "message"), ""));
    if (!sim_is_healthy(rollout) || sim_variant(sim_image_of(rollout)) != number ||
        variant_in(sim_get(w, &sl_kind_config_map, "settings")) != number ||
        (number % 2 ? !has_extra : has_extra && !self->abandoned))
        sim_fail(w, "it is at rest, but variant %" PRId64 " is not what is deployed", number);
}

static void check_end(world *w)
{
    const chart *self = w->state;
    const json_t *app = app_of(w);
    if (!app) {
        if (is_ours(w, &sl_kind_rollout, NAME) || is_ours(w, &sl_kind_config_map, "settings") ||
            is_ours(w, &sl_kind_config_map, "extra"))
            sim_fail(w, "a cascading deletion has left something behind");
        return;
    }
    if (sl_being_deleted(app))
        sim_fail(w, "its deletion does not end");

    int64_t newest = self->head;
    while (!may_be_pinned(&self->variants[newest]))
        newest--;
    if (newest > self->refused && wanted_by(app) != newest)
        sim_fail(w, "variant %" PRId64 " is never pinned", newest);

    int64_t number = wanted_by(app);
    if (self->variants[number].left && last_synced(app) != number) {
        sim_check_says(w, "an Application that is rolled back", sl_rolled_back_message(app),
                       "retry");
        if (self->variants[last_synced(app)].fate == GOOD)
            check_deployed(w, app, last_synced(app));
    } else if (self->variants[number].fate == FAILS_TO_RENDER)
        sim_check_says(w, "an Application that does not render",
                       sl_json_str(sl_condition(app, "ComparisonError"), "message"), SIM_BROKEN);
    else if (self->variants[number].fate == FAILS_HOOK)
        sim_check_says(w, "an Application whose hook fails",
                       sl_json_str(app, "status", "operationState", "message"), SIM_VERDICT);
    else
        check_deployed(w, app, number);
}

const sim_scenario sim_chart = {
    "chart",
    begin,
    meddle,
    serve,
    check,
    .nudge = nudge,
    .check_end = check_end,
    .job_succeeds = job_succeeds,
    .pace = 500,
    .situations = SIM_BIT(SIM_DISCOVERY_FAILS) | SIM_BIT(SIM_JOB_FAILS_FOR_LONG) |
                  SIM_BIT(SIM_HOOK_SUCCEEDS) | SIM_BIT(SIM_HOOK_FAILS) |
                  SIM_BIT(SIM_REFUSED_COMES_BACK),
};
