#include "scenarios/random_values.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "people.h"
#include "scenarios/parts.h"

static const char *random_text(world *w)
{
    return sim_text(w, "r%" PRId64, sim_pick(w, INT32_MAX));
}

static json_t *config_map(world *w, const char *name, int64_t variant, const char *value)
{
    return sim_yaml(w,
                    "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s},"
                    " data: {variant: '%" PRId64 "', value: %s}}",
                    name, variant, value);
}

static const char *value_of(const json_t *config)
{
    return sl_json_str(config, "data", "value");
}

void sim_random_values_render(world *w, const sl_job *job, json_t *result)
{
    for (const char *const *kind = SL_STRINGS("v1/ConfigMap", "v1/Job", "v1alpha1/Rollout"); *kind;
         kind++)
        if (!strstr(sl_or(sl_json_str(job->input, "apiVersions"), ""), *kind))
            sim_fail(w, "a chart is rendered as if the cluster had no %s", *kind);

    int64_t variant = sim_variant_to_render(job);
    const char *found = value_of(json_array_get(sl_json_at(job->input, "objects"), 0));
    json_t *manifests = sl_json_at(result, "manifests");
    json_array_append(manifests, config_map(w, "token", variant, random_text(w)));
    json_array_append(manifests, config_map(w, "login", variant, sl_or(found, random_text(w))));
    sl_json_set(result, "lookups",
                sim_yaml(w, "[{apiVersion: v1, kind: ConfigMap, namespace: " SIM_NAMESPACE
                            ", name: login}]"));
}

void sim_random_values_lose(world *w, sim_random_values *self)
{
    sl_objects secrets = sim_owned(w, NULL, &sl_kind_secret), renders = {0};
    SL_EACH (secret, secrets)
        if (sl_label(secret->json, "sluice.dev/render"))
            *SL_PUSH(&w->arena, renders) = *secret;
    self->lost = true;
    /* A render is not found again from objects that its sync has changed only in part. */
    self->released |= !self->synced;
    sim_delete_any(w, renders);
}

static void note_application(world *w, sim_random_values *self, const json_t *app)
{
    const json_t *state = sl_json_at(app, "status", "operationState");
    const char *revision = sl_json_str(state, "operation", "sync", "revision");
    self->released |= !app || (revision && sim_variant(revision) != self->variant);
    self->replaced = !app || (self->replaced && !sl_json_at(app, "status"));
    self->synced |= revision && sim_variant(revision) == self->variant &&
                    sl_equal(sl_json_str(state, "phase"), "Succeeded");
    if (!self->password && sl_equal(sl_json_str(state, "phase"), "Succeeded"))
        self->password = value_of(sim_get(w, &sl_kind_config_map, "login"));
}

void sim_random_values_check(world *w, sim_random_values *self, const sim_change *change)
{
    if (sim_is(change, &sl_kind_application, NULL) && !sl_equal(change->ref.name, "far"))
        note_application(w, self, change->after);

    if (sim_is(change, &sl_kind_config_map, "login")) {
        if (!change->after)
            self->password = NULL;
        else if (self->password && !sl_equal(value_of(change->after), self->password))
            sim_fail(w, "a password that the chart looks up is changed");
    }

    /* With both the render and the object gone, nothing has the value. */
    self->released |= self->lost && !sim_get(w, &sl_kind_config_map, "token");
    if (!sim_is(change, &sl_kind_config_map, "token") || !change->planned_ms)
        return;
    int64_t variant = sim_variant(sl_json_str(change->after, "data", "variant"));
    if (change->after && variant == self->variant && !self->released &&
        !sl_equal(value_of(change->after), self->token))
        sim_fail(w, "a random value of variant %" PRId64 " is changed with no release", variant);
    self->synced &= variant == self->variant;
    self->variant = variant;
    self->token = value_of(change->after);
    /* A late write for an earlier Application is not the release of the present one. */
    self->released = !change->after || self->replaced;
}
