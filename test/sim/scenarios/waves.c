/* An ApplicationSet of canaries in two or three waves, with gates between them, while people push,
 * give commands and delete things. What has a release is judged by the Rollouts, and not by what
 * the set says: no wave may get one early, exceed maxUpdate, or roll back out of turn.
 *
 * In `waves` the source is Git, and a plugin judges each canary. `story` goes the whole way, from a
 * new tag in a registry to each canary's AnalysisRun. */
#include "scenarios/waves.h"

#include <string.h>

#include "controller.h"
#include "domain/jobs.h"
#include "domain/revision.h"
#include "fakes/fakes.h"
#include "people.h"
#include "plan/appset/appset.h"
#include "pods.h"
#include "scenario.h"

static json_t *source_of(world *w)
{
    const waves *self = w->state;
    if (self->from_chart)
        return sim_yaml(w, "{repoURL: registry.test/charts, chart: web, targetRevision: %s}",
                        sim_version(w, self->head));
    return sim_yaml(w, "{repoURL: 'https://git.test/ops.git', path: web, targetRevision: %s}",
                    self->stages_specs ? sim_commit(w, self->head) : "main");
}

static void create(world *w)
{
    waves *self = w->state;
    self->paused = false;
    for (int64_t number = 0; number <= self->head; number++) {
        self->variants[number].aborted = false;
        self->variants[number].left = NOT_LEFT;
    }
    self->rollback_to = NULL;
    json_t *elements = sim_pack(w, "[]"), *steps = sim_pack(w, "[]");
    for (size_t app = 0; app < self->app_count; app++)
        json_array_append(elements, sim_yaml(w, "{name: %s, wave: w%zu}", self->apps[app].name,
                                             self->apps[app].wave));
    for (size_t index = 0; index < self->wave_count; index++) {
        json_t *step = sim_yaml(w,
                                "{matchExpressions: [{key: wave, operator: In, values: [w%zu]}],"
                                " maxUpdate: %s, timeout: 10h, gates: [{pause: {duration: 3s}}]}",
                                index, self->wave[index].max_update);
        json_array_append(sl_json_at(step, "gates"), sim_plugin_step(w, GATE, (int64_t)index));
        json_array_append(steps, step);
    }

    json_t *set = sim_yaml(
        w,
        "{metadata: {name: " NAME "}, spec: {strategy: {type: %s, onFailure: %s}, template: {"
        " metadata: {name: '{{name}}', labels: {wave: '{{wave}}'}},"
        " spec: {project: default, destination: {name: in-cluster, namespace: " SIM_NAMESPACE "},"
        " syncPolicy: {automated: {prune: true, selfHeal: true}, retry: {limit: 4}}}}}}",
        self->stages_specs ? "RollingUpdate" : "RollingSync",
        self->rolls_back ? "Rollback" : "Halt");
    json_t *spec = sl_json_at(set, "spec");
    sl_json_set(spec, "generators", sim_pack(w, "[{s:{s:O}}]", "list", "elements", elements));
    sl_json_set(sl_json_at(spec, "template", "spec"), "source", source_of(w));
    sl_json_set(
        sl_json_ensure(spec, "strategy", self->stages_specs ? "rollingUpdate" : "rollingSync"),
        "steps", steps);
    if (self->preserves_resources)
        sl_json_set(spec, "syncPolicy", sim_yaml(w, "{preserveResourcesOnDeletion: true}"));
    if (self->from_chart)
        sl_json_set_str(sl_json_ensure(set, "metadata", "annotations"),
                        "argocd-image-updater.argoproj.io/chart-version", "^1");
    /* A new version waits for the running release, which would take an hour to give way. */
    if (self->from_chart && self->last_wave != LAST_WAVE_WORKS)
        sl_json_set_str(sl_json_at(set, "metadata", "annotations"), "sluice.dev/chart-max-wait",
                        "30s");
    sim_create(w, &sl_kind_application_set, set);
}

static void add_wave(world *w, size_t size)
{
    waves *self = w->state;
    wave *added = &self->wave[self->wave_count];
    *added = (wave){size, 1 + (size_t)sim_pick(w, (int64_t)size - 1)};
    if (size > 2 && sim_chance(w, 50))
        added->cap = 2;
    added->max_update = sim_chance(w, 25)
                            ? sim_text(w, "'%zu%%'", 100 * added->cap / size + (added->cap < size))
                            : sim_text(w, "%zu", added->cap);
    if (sim_chance(w, 10))
        *added = (wave){size, size, "'100%'"};
    for (size_t i = 1; i <= size; i++)
        self->apps[self->app_count++] =
            (member){sim_text(w, "%c%zu", (char)('a' + self->wave_count), i), self->wave_count};
    self->wave_count++;
}

/* One wide wave, with a narrow one before it, after it, or both. */
static void draw_waves(world *w)
{
    static const size_t sizes[] = {1, 2, 2, 3, 3, 3, 3, 4};
    waves *self = w->state;
    int64_t shape = sim_pick(w, 100);
    if (shape < 85)
        add_wave(w, 1);
    add_wave(w, shape < 16 ? 1 + (size_t)sim_pick(w, 2) : SIM_ANY(w, sizes));
    if (shape < 30 || shape >= 85)
        add_wave(w, 1);

    if (shape < 8 && !self->stages_specs) {
        self->last_wave = LAST_WAVE_IS_MANUAL;
        self->wave[self->wave_count - 1] = (wave){1, 0, "0"};
        sim_note(w, SIM_LAST_WAVE_MANUAL);
    } else if (shape < 14) {
        self->last_wave = LAST_WAVE_IS_BROKEN;
        sim_note(w, SIM_LAST_WAVE_BROKEN);
    }
}

static void begin(world *w)
{
    waves *self = w->state = SL_NEW(&w->arena, waves, 1);
    self->from_chart = w->scenario == &sim_story;
    self->stages_specs = sim_chance(w, 35);
    self->rolls_back = sim_chance(w, 70);
    self->preserves_resources = sim_chance(w, 15);
    self->head = 1;
    draw_waves(w);
    waves_note_unprotected(w);
    sim_create_analysis_template(w, 1);
    create(w);
}

/* ---- People, plugins and the source. */

static void command(world *w, sl_command given)
{
    waves *self = w->state;
    const json_t *release = release_in(set_of(w));
    variant *subject = &self->variants[released_variant(release)];
    if (!sim_command(w, &sl_kind_application_set, NAME, sl_appset_apply_command, given))
        return;

    bool abort_pending = sl_json_bool(release, "abort");
    if (given.verb == SL_COMMAND_PROMOTE) {
        subject->promoted |= given.full || !(self->paused || abort_pending);
        subject->aborted &= !abort_pending;
    } else if (given.verb == SL_COMMAND_ROLLBACK) {
        subject->aborted &= !abort_pending;
        subject->aborted |= sl_json_bool(release, "retry");
    } else if (given.verb != SL_COMMAND_PAUSE) {
        subject->aborted = given.verb == SL_COMMAND_ABORT;
    }
    if (given.verb != SL_COMMAND_PAUSE && given.verb != SL_COMMAND_ABORT)
        self->rollback_to = given.to;
    self->paused =
        given.verb == SL_COMMAND_PAUSE || (self->paused && given.verb != SL_COMMAND_PROMOTE);
}

static void roll_back(world *w)
{
    const json_t *kept = sl_json_at(set_of(w), "status", "history");
    int64_t count = (int64_t)json_array_size(kept);
    if (count > 0)
        command(w, (sl_command){
                       SL_COMMAND_ROLLBACK,
                       .to = sim_text(
                           w, "%s",
                           sl_json_str(json_array_get(kept, (size_t)sim_pick(w, count)), "id"))});
}

/* A change that has nothing to do with the version, which is still the one that was left. */
static void edit_beside_the_version(world *w)
{
    sim_note(w, SIM_REFUSED_COMES_BACK);
    sim_edit(w, &sl_kind_application_set, NAME,
             sim_yaml(w, "{spec: {template: {spec: {info: [{name: at, value: '%" PRId64 "'}]}}}}",
                      w->now_ms));
}

/* Whether some wave has as many in flight as it may, and another that could want to join them. */
static bool slots_are_full(world *w)
{
    const waves *self = w->state;
    for (size_t index = 0; index < self->wave_count; index++) {
        const wave *each = &self->wave[index];
        if (each->cap > 0 && each->cap < each->size && count_in_flight(self, index) >= each->cap)
            return true;
    }
    return false;
}

static bool is_soaking(world *w)
{
    SL_JSON_EACH (step, sl_json_at(release_in(set_of(w)), "steps")) {
        const json_t *gate = sl_json_find(sl_json_at(step, "gates"), "name", "pause");
        if (sl_equal(sl_json_str(gate, "phase"), "Running"))
            return true;
    }
    return false;
}

static bool is_delicate(world *w)
{
    return slots_are_full(w) || is_soaking(w);
}

/* Mostly of an Application that is at rest beside some that are not. */
static void cause_drift(world *w)
{
    const waves *self = w->state;
    const member *app = NULL;
    for (int tries = 0; tries < 4 && (!app || app->in_flight || !count_in_flight(self, app->wave));
         tries++)
        app = &self->apps[sim_pick(w, (int64_t)self->app_count)];
    if (slots_are_full(w))
        sim_note(w, SIM_DRIFT_IN_MID_WAVE);
    sim_edit(w, &sl_kind_rollout, app->name, sim_yaml(w, "{spec: {replicas: 2}}"));
}

static void push(world *w)
{
    waves *self = w->state;
    if (slots_are_full(w))
        sim_note(w, SIM_RELEASE_IN_MID_WAVE);
    variant *pushed = &self->variants[++self->head];
    pushed->fate = sim_chance(w, 50) ? GOOD : FAILS_CANARY + sim_pick(w, 3);
    pushed->victim = (size_t)sim_pick(w, pushed->fate == FAILS_GATE ? (int64_t)self->wave_count
                                                                    : (int64_t)self->app_count);
    pushed->startup_ms = sim_chance(w, 40) ? 20 * SL_SECOND : 0;
    waves_note_unprotected(w);
    sim_trace(w, "a person pushes variant %" PRId64 ", fate %d at %zu", self->head, pushed->fate,
              pushed->victim);
    if (self->stages_specs && !self->from_chart)
        sim_edit(
            w, &sl_kind_application_set, NAME,
            sim_pack(w, "{s:{s:{s:{s:O}}}}", "spec", "template", "spec", "source", source_of(w)));
    else if (sim_chance(w, 85))
        sim_webhook(w, self->from_chart ? "charts/web" : "ops");
}

/* A set that lingers, to end a gate, is made again in a later turn. */
static void recreate(world *w)
{
    if (((const waves *)w->state)->preserves_resources)
        sim_note(w, SIM_RESOURCES_PRESERVED);
    sim_delete(w, &sl_kind_application_set, NAME);
    if (!set_of(w))
        create(w);
}

static void meddle(world *w, int turn)
{
    static const sl_command commands[] = {{SL_COMMAND_PROMOTE}, {SL_COMMAND_PROMOTE, true},
                                          {SL_COMMAND_PAUSE},   {SL_COMMAND_ABORT},
                                          {SL_COMMAND_RETRY},   {SL_COMMAND_RETRY}};
    const waves *self = w->state;
    const char *app = self->apps[sim_pick(w, (int64_t)self->app_count)].name;
    int64_t choice = turn == 0 ? 0 : sim_pick(w, slots_are_full(w) ? 60 : 100);
    if (!set_of(w)) {
        create(w);
    } else if (turn > 0 && w->faults.active && is_soaking(w) && sim_chance(w, 50)) {
        sim_outage(w);
        sim_pods_fail(w, SL_MINUTE);
    } else if (self->variants[self->head].left && sim_chance(w, 35)) {
        edit_beside_the_version(w);
    } else if (turn > 0 && sim_chance(w, 20)) {
        roll_back(w);
    } else if (choice < 24) {
        push(w);
        if (slots_are_full(w) && sim_chance(w, 50))
            cause_drift(w);
    } else if (choice < 32) {
        cause_drift(w);
    } else if (choice < 35) {
        sim_delete(w, &sl_kind_rollout, app);
    } else if (choice < 38) {
        sim_delete(w, &sl_kind_application, app);
    } else if (choice < (self->preserves_resources ? 54 : 40)) {
        recreate(w);
    } else {
        command(w, SIM_ANY(w, commands));
    }
}

static sl_reply render(world *w, const sl_job *job)
{
    const waves *self = w->state;
    const char *name = sl_json_str(job->input, "name");
    int64_t number = sim_variant_to_render(job);
    if (self->variants[number].fate == FAILS_TO_RENDER &&
        self->variants[number].victim == index_of(self, name))
        return (sl_reply){-EINVAL, SIM_BROKEN};

    json_t *rollout = sim_rollout(w, name, sim_text(w, "%" PRId64, number));
    json_t *step = self->from_chart
                       ? sim_analysis_step(w, sim_text(w, "value: '%" PRId64 " %s'", number, name))
                       : sim_plugin_step(w, "acme/canary", number);
    sl_json_set(sim_canary_of(rollout), "steps", sim_pack(w, "[O]", step));
    return (sl_reply){.body = sim_pack(w, "{s:[O]}", "manifests", rollout)};
}

static sl_reply run_job(world *w, const sl_job *job)
{
    const waves *self = w->state;
    if (sl_equal(job->name, SL_JOB_RENDER))
        return render(w, job);
    if (sl_equal(job->name, SL_JOB_CHART_DIGEST))
        return sim_digest(w, job);
    if (sl_equal(job->name, SL_JOB_GIT_COMMIT))
        return (sl_reply){.body = sim_pack(w, "{s:s}", "commit", sim_commit(w, self->head))};

    sl_strings tags = {0};
    for (int64_t number = self->head; number > 0; number--)
        *SL_PUSH(&w->arena, tags) = sim_version(w, number);
    return (sl_reply){.body = sim_pack(w, "{s:s}", "versions", sl_join(&w->arena, tags, " "))};
}

static bool canary_passes(world *w, size_t app, int64_t number)
{
    const waves *self = w->state;
    if (number < self->apps[app].newest && number == variant_of(rollout_of(w, app)))
        sim_fail(w, "%s repeats its canary steps on the way back", self->apps[app].name);
    return self->variants[number].fate != FAILS_CANARY || self->variants[number].victim != app;
}

static bool gate_passes(world *w, const json_t *request)
{
    waves *self = w->state;
    const json_t *target = json_array_get(sl_json_at(request, "targets"), 0);
    variant *subject = &self->variants[sim_variant(
        json_string_value(json_array_get(sl_json_at(target, "new_versions"), 0)))];
    size_t index = (size_t)sl_json_int(request, "wave_index");
    for (size_t app = 0; app < self->app_count; app++) {
        int64_t since_ms = subject->healthy_ms[app];
        if (self->apps[app].wave == index &&
            (!since_ms || (!may_skip_gate(subject, index) && w->now_ms < since_ms + SOAK_MS)))
            sim_fail(w, "the gate after wave %zu runs before %s has soaked", index,
                     self->apps[app].name);
    }
    subject->gate_passed[index] = subject->fate != FAILS_GATE || subject->victim != index;
    return subject->gate_passed[index];
}

static sl_reply serve(world *w, const sl_async_call *call)
{
    if (call->target == SL_CALL_JOB)
        return run_job(w, &call->job);
    const char *subject = sim_metric_subject(w, &call->plugin_call);
    if (subject)
        return sim_measurement(w, canary_passes(w, index_of(w->state, strchr(subject, ' ') + 1),
                                                sim_variant(subject)));

    sl_reply reply;
    if (!sim_is_verdict_due(w, &call->plugin_call, &reply))
        return reply;
    if (sl_equal(call->plugin_call.plugin, GATE))
        return sim_verdict(w, gate_passes(w, call->plugin_call.request));
    json_auto_t *rollout = sl_json_load(sl_json_str(call->plugin_call.request, "resource", "json"));
    return sim_verdict(w,
                       canary_passes(w, index_of(w->state, sl_name(rollout)), variant_of(rollout)));
}

/* Whether the release has failed on a canary that a person aborted with an earlier one. */
static bool has_met_an_earlier_abort(world *w, const char *message)
{
    const waves *self = w->state;
    const char *abort = strstr(message, "Rollout aborted update to revision ");
    return abort && !self->variants[self->head].aborted && abort[strcspn(abort, ":;.")] != ':';
}

static bool nudge(world *w)
{
    const waves *self = w->state;
    const json_t *release = release_in(set_of(w));
    const char *message = sl_or(sl_json_str(release, "message"), "");
    bool failed = sl_one_of(sl_json_str(release, "phase"), SL_STRINGS("Halted", "RolledBack"));
    if (!set_of(w))
        create(w);
    else if (self->paused)
        command(w, (sl_command){SL_COMMAND_PROMOTE});
    /* No sync begins that could fail, so it would wait for its timeout. */
    else if (self->stages_specs && !sl_json_at(release, "failure") && strstr(message, SIM_BROKEN))
        command(w, (sl_command){SL_COMMAND_ABORT});
    /* What is left to try again is a sync or a metric whose tries the faults have used up. */
    else if (!failed || !(strstr(message, SIM_INJECTED) || has_met_an_earlier_abort(w, message)))
        return false;
    else
        command(w, (sl_command){SL_COMMAND_RETRY});
    return true;
}

static int64_t startup_ms(world *w, const json_t *set)
{
    const waves *self = w->state;
    size_t app = index_of(self, sl_label(set, "app"));
    if (self->last_wave == LAST_WAVE_IS_BROKEN && app == self->app_count - 1)
        return SIM_NEVER;
    return self->variants[variant_of(set)].startup_ms;
}

#define SCENARIO(name)                                                                             \
    {                                                                                              \
        name, begin, meddle, serve, waves_check,                                                   \
            .nudge = nudge, .check_end = waves_check_end, .startup_ms = startup_ms,                \
            .is_delicate = is_delicate, .pace = 1200,                                              \
            .situations = SIM_BIT(SIM_DISCOVERY_FAILS) | SIM_BIT(SIM_JOB_FAILS_FOR_LONG) |         \
                          SIM_BIT(SIM_SEVERAL_SLOTS_FULL) | SIM_BIT(SIM_RELEASE_IN_MID_WAVE) |     \
                          SIM_BIT(SIM_DRIFT_IN_MID_WAVE) | SIM_BIT(SIM_LAST_WAVE_MANUAL) |         \
                          SIM_BIT(SIM_LAST_WAVE_BROKEN) | SIM_BIT(SIM_RESOURCES_PRESERVED) |       \
                          SIM_BIT(SIM_REFUSED_COMES_BACK)                                          \
    }

const sim_scenario sim_waves = SCENARIO("waves"), sim_story = SCENARIO("story");
