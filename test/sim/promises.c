#include "promises.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "people.h"

#define SECRET_IN_BASE64 "aHVudGVyMg=="
/* Over twice what the largest object of any scenario needs. */
#define MAX_VALUES 1000

void sim_promises_begin(world *w)
{
    sim_create(w, &sl_kind_secret,
               sim_yaml(w, "{metadata: {name: keys}, data: {token: " SECRET_IN_BASE64 "}}"));
    if (sim_chance(w, 75))
        return;

    sim_create(w, &sl_kind_rollout,
               sim_yaml(w, "{metadata: {name: blue}, spec: {replicas: 1,"
                           " selector: {matchLabels: {app: blue}},"
                           " template: {metadata: {labels: {app: blue}},"
                           "  spec: {containers: [{name: c, image: v0}]}},"
                           " strategy: {blueGreen: {activeService: blue}}}}"));
    /* name: far, server: https://far.test, config: {"bearerToken":"hunter2"} */
    sim_create(w, &sl_kind_secret,
               sim_yaml(w, "{metadata: {name: far,"
                           " labels: {argocd.argoproj.io/secret-type: cluster}},"
                           " data: {name: ZmFy, server: aHR0cHM6Ly9mYXIudGVzdA==,"
                           " config: eyJiZWFyZXJUb2tlbiI6Imh1bnRlcjIifQ==}}"));
    sim_create(w, &sl_kind_application,
               sim_yaml(w, "{metadata: {name: far}, spec: {project: default,"
                           " destination: {name: far, namespace: far},"
                           " source: {repoURL: 'https://git.test/far.git', path: far,"
                           "  targetRevision: ffffffffffffffffffffffffffffffffffffffff}}}"));
}

void sim_check_says(world *w, const char *what, const char *message, const char *words)
{
    if (!message || !strstr(message, words))
        sim_fail(w, "%s says \"%s\", without a word of \"%s\"", what, sl_or(message, ""), words);
}

void sim_check_neighbours(world *w)
{
    const json_t *blue = sim_get(w, &sl_kind_rollout, "blue"),
                 *far = sim_get(w, &sl_kind_application, "far");
    if (!blue)
        return;
    sim_check_says(w, "a refused Rollout", sl_json_str(blue, "status", "message"), "blueGreen");
    if (sim_owned(w, blue, &sl_kind_replica_set).count > 0)
        sim_fail(w, "a refused Rollout has a ReplicaSet");
    sim_check_says(w, "an Application whose cluster is down",
                   sl_json_str(sl_condition(far, "ComparisonError"), "message"),
                   "no route to host");
}

void sim_check_public_text(world *w, const char *text, const char *place)
{
    if (text && (strstr(text, SIM_SECRET) || strstr(text, SECRET_IN_BASE64)))
        sim_fail(w, "a secret reaches %s: %s", place, text);
}

void sim_check_public(world *w, const json_t *value, const char *place)
{
    const char *key;
    json_t *member;
    sim_check_public_text(w, json_string_value(value), place);
    json_object_foreach ((json_t *)value, key, member)
        sim_check_public(w, member, place);
    SL_JSON_EACH (element, value)
        sim_check_public(w, element, place);
}

static size_t count_values(const json_t *value)
{
    size_t count = 1;
    for (void *at = json_object_iter((json_t *)value); at;
         at = json_object_iter_next((json_t *)value, at))
        count += count_values(json_object_iter_value(at));
    SL_JSON_EACH (element, value)
        count += count_values(element);
    return count;
}

void sim_check_written(world *w, const sim_change *change)
{
    const char *kind = change->ref.kind->name, *name = change->ref.name;
    if (count_values(change->after) > MAX_VALUES)
        sim_fail(w, "%s %s grows without bound", kind, name);

    const json_t *status = sl_json_at(change->after, "status");
    if (sim_is(change, &sl_kind_application_set, NULL))
        status = sl_json_at(status, "release");
    else if (!sim_is(change, &sl_kind_rollout, NULL))
        return;
    const char *phase = sl_json_str(status, "phase");
    if (phase && !sl_equal(phase, "Healthy") && sl_empty(sl_json_str(status, "message")))
        sim_fail(w, "%s %s is %s, and does not say why", kind, name, phase);
}
