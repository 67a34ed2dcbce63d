#include "web/object_gauges.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/text.h"

/* Those without the sluice_ prefix have the names, labels and meanings of Argo Rollouts' own. */
enum {
    ROLLOUT_INFO,
    ROLLOUT_DESIRED,
    ROLLOUT_UPDATED,
    ROLLOUT_AVAILABLE,
    ROLLOUT_UNAVAILABLE,
    ROLLOUT_STEP,
    ROLLOUT_STEPS,
    ROLLOUT_WEIGHT,
    ROLLOUT_VERIFIED,
    RUN_INFO,
    EXPERIMENT_INFO,
    APPLICATION_INFO,
    RELEASE_INFO,
    RELEASE_WAVE,
    RELEASE_START,
    GAUGE_COUNT,
};

static const sl_metric gauges_table[GAUGE_COUNT] = {
    [ROLLOUT_INFO] = {"rollout_info", "Always 1; its labels give a Rollout's phase."},
    [ROLLOUT_DESIRED] = {"rollout_info_replicas_desired", "Pods that a Rollout asks for."},
    [ROLLOUT_UPDATED] = {"rollout_info_replicas_updated", "Pods on a Rollout's newest template."},
    [ROLLOUT_AVAILABLE] = {"rollout_info_replicas_available", "A Rollout's available pods."},
    [ROLLOUT_UNAVAILABLE] = {"rollout_info_replicas_unavailable", "A Rollout's other pods."},
    [ROLLOUT_STEP] = {"sluice_rollout_steps_done", "Steps of a canary that are behind it."},
    [ROLLOUT_STEPS] = {"sluice_rollout_steps", "Steps that a canary has."},
    [ROLLOUT_WEIGHT] = {"sluice_rollout_traffic_weight",
                        "The weight that a routed canary wants a destination to have."},
    [ROLLOUT_VERIFIED] = {"sluice_rollout_traffic_verified",
                          "1 if a canary's routers have the weights that it wants."},
    [EXPERIMENT_INFO] = {"experiment_info", "Always 1; its labels give an Experiment's phase."},
    [RUN_INFO] = {"analysis_run_info", "Always 1; its labels give an AnalysisRun's phase."},
    [APPLICATION_INFO] = {"sluice_application_info",
                          "Always 1; its labels give an Application's sync status and health."},
    [RELEASE_INFO] = {"sluice_release_info", "Always 1; its labels give a set's release phase."},
    [RELEASE_WAVE] = {"sluice_release_wave", "The wave that a set's release is in, from 1."},
    [RELEASE_START] = {"sluice_release_start_time_seconds", "When a set's release began."},
};

/* The lines of one object, each after a byte that is its gauge's index plus 'A'. */
typedef struct object_samples {
    uint64_t version;
    char lines[];
} object_samples;

typedef struct sampler {
    const json_t *object;
    sl_buf lines;
} sampler;

/* `more` is NULL, or up to three further labels. */
static void sample(sampler *s, int gauge, const char *const *more, int64_t value)
{
    const char *labels[11] = {"namespace", sl_namespace(s->object), "name", sl_name(s->object)};
    for (size_t i = 0; more && more[i] && i + 5 < SL_COUNT(labels); i++)
        labels[4 + i] = more[i];
    sl_buf_putc(&s->lines, (char)('A' + gauge));
    sl_gauge_sample(&s->lines, &gauges_table[gauge], labels, (double)value);
}

static const char *rollout_phase(const json_t *rollout)
{
    static const char *const by_reason[][2] = {{"NewReplicaSetAvailable", "Completed"},
                                               {"RolloutPaused", "Paused"},
                                               {"ReplicaSetCreateError", "Error"},
                                               {"ProgressDeadlineExceeded", "Timeout"},
                                               {"RolloutAborted", "Abort"}};
    if (sl_condition_that_is(rollout, "InvalidSpec", "True"))
        return "InvalidSpec";
    for (size_t i = 0; i < SL_COUNT(by_reason); i++)
        if (sl_equal(sl_json_str(sl_condition(rollout, "Progressing"), "reason"), by_reason[i][0]))
            return by_reason[i][1];
    return "Progressing";
}

/* Spelt as Argo spells it, where Argo has a name for the router. */
static const char *router_label(const json_t *rollout)
{
    static const char *const names[][2] = {
        {"nginx", "Nginx"}, {"istio", "Istio"}, {"alb", "ALB"}, {"traefik", "Traefik"}};
    const json_t *routing = sl_json_at(rollout, "spec", "strategy", "canary", "trafficRouting");
    for (size_t i = 0; i < SL_COUNT(names); i++)
        if (sl_json_at(routing, names[i][0]))
            return names[i][1];
    return sl_or(json_object_iter_key(json_object_iter(sl_json_at(routing, "plugins"))), "");
}

/* The templates of an experiment share one series, since their names change with each release. */
static void sample_weights(sampler *s, const json_t *weights)
{
    if (!weights)
        return;
    for (const char *const *side = SL_STRINGS("stable", "canary"); *side; side++)
        sample(s, ROLLOUT_WEIGHT, SL_STRINGS("destination", *side),
               sl_json_int(weights, *side, "weight"));
    int64_t others = 0;
    SL_JSON_EACH (destination, sl_json_at(weights, "additional"))
        others += sl_clamp(sl_json_int(destination, "weight"), 0, INT32_MAX);
    sample(s, ROLLOUT_WEIGHT, SL_STRINGS("destination", "experiment"), others);
    sample(s, ROLLOUT_VERIFIED, NULL, sl_json_bool(weights, "verified"));
}

static void sample_rollout(sampler *s)
{
    const json_t *spec = sl_json_at(s->object, "spec"), *status = sl_json_at(s->object, "status");
    const char *strategy = sl_json_at(spec, "strategy", "blueGreen") ? "blueGreen" : "canary";
    int64_t available = sl_json_int(status, "availableReplicas");
    sample(s, ROLLOUT_INFO,
           SL_STRINGS("strategy", strategy, "traffic_router", router_label(s->object), "phase",
                      rollout_phase(s->object)),
           1);
    sample(s, ROLLOUT_DESIRED, NULL,
           sl_json_at(spec, "replicas") ? sl_json_int(spec, "replicas") : 1);
    sample(s, ROLLOUT_UPDATED, NULL, sl_json_int(status, "updatedReplicas"));
    sample(s, ROLLOUT_AVAILABLE, NULL, available);
    sample(s, ROLLOUT_UNAVAILABLE, NULL, sl_json_int(status, "replicas") - available);
    sample(s, ROLLOUT_STEP, NULL, sl_json_int(status, "currentStepIndex"));
    sample(s, ROLLOUT_STEPS, NULL,
           (int64_t)json_array_size(sl_json_at(spec, "strategy", "canary", "steps")));
    sample_weights(s, sl_json_at(status, "canary", "weights"));
}

static void sample_run(sampler *s)
{
    sample(s, RUN_INFO,
           SL_STRINGS("phase", sl_or(sl_json_str(s->object, "status", "phase"), "Pending")), 1);
}

static void sample_experiment(sampler *s)
{
    sample(s, EXPERIMENT_INFO,
           SL_STRINGS("phase", sl_or(sl_json_str(s->object, "status", "phase"), "Pending")), 1);
}

static void sample_application(sampler *s)
{
    const json_t *status = sl_json_at(s->object, "status");
    sample(s, APPLICATION_INFO,
           SL_STRINGS("sync_status", sl_or(sl_json_str(status, "sync", "status"), "Unknown"),
                      "health_status", sl_or(sl_json_str(status, "health", "status"), "Unknown")),
           1);
}

static void sample_set(sampler *s)
{
    const json_t *release = sl_json_at(s->object, "status", "release");
    if (!release)
        return;
    sample(s, RELEASE_INFO, SL_STRINGS("phase", sl_or(sl_json_str(release, "phase"), "")), 1);
    sample(s, RELEASE_WAVE, NULL, sl_json_int(release, "step"));
    sample(s, RELEASE_START, NULL, sl_json_time(release, "startedAt") / SL_SECOND);
}

typedef void sample_fn(sampler *s);

static sample_fn *sampler_for(const sl_table *table)
{
    static const struct {
        const sl_kind *kind;
        sample_fn *fn;
    } samplers[] = {{&sl_kind_rollout, sample_rollout},
                    {&sl_kind_analysis_run, sample_run},
                    {&sl_kind_experiment, sample_experiment},
                    {&sl_kind_application, sample_application},
                    {&sl_kind_application_set, sample_set}};
    for (size_t i = 0; i < SL_COUNT(samplers); i++)
        if (sl_equal(table->scope.kind->name, samplers[i].kind->name))
            return samplers[i].fn;
    return NULL;
}

static object_samples *describe(const sl_entry *entry, sample_fn *fn, const sl_settings *settings)
{
    json_auto_t *object = sl_json_load_stored(entry->text);
    sampler s = {object};
    if (sl_equal(sl_label(object, SL_INSTANCE_ID_LABEL), settings->instance_id))
        fn(&s);
    object_samples *object_lines = sl_alloc(sizeof *object_lines + s.lines.length + 1);
    object_lines->version = entry->version;
    memcpy(object_lines->lines, sl_buf_text(&s.lines), s.lines.length);
    sl_buf_done(&s.lines);
    return object_lines;
}

static void refresh(sl_object_gauges *gauges, sl_map *old, const sl_table *table,
                    const sl_settings *settings)
{
    sample_fn *fn = sampler_for(table);
    if (!fn)
        return;
    SL_MAP_EACH (slot, &table->entries) {
        const sl_entry *entry = slot->value;
        const object_samples *known = sl_map_get(old, entry->uid);
        if (entry->text && !sl_map_get(&gauges->by_uid, entry->uid))
            sl_map_put(&gauges->by_uid, entry->uid,
                       known && known->version == entry->version ? sl_map_remove(old, entry->uid)
                                                                 : describe(entry, fn, settings));
    }
}

void sl_object_gauges_write(sl_object_gauges *gauges, const sl_engine *engine, sl_buf *out)
{
    sl_map old = gauges->by_uid;
    gauges->by_uid = (sl_map){0};
    SL_MAP_EACH (slot, &sl_engine_store(engine)->tables)
        if (sl_engine_plans(engine, slot->value))
            refresh(gauges, &old, slot->value, sl_engine_settings(engine));
    sl_map_done(&old, free);

    sl_buf samples[GAUGE_COUNT] = {0};
    SL_MAP_EACH (slot, &gauges->by_uid) {
        const object_samples *object_lines = slot->value;
        for (const char *line = object_lines->lines, *end; (end = strchr(line, '\n'));
             line = end + 1)
            sl_buf_append(&samples[*line - 'A'], line + 1, (size_t)(end - line));
    }
    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        if (samples[i].length)
            sl_gauge_heading(out, &gauges_table[i]);
        sl_buf_puts(out, sl_buf_text(&samples[i]));
        sl_buf_done(&samples[i]);
    }
}

void sl_object_gauges_done(sl_object_gauges *gauges)
{
    sl_map_done(&gauges->by_uid, free);
}
