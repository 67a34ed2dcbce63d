/* No request goes to pods that are not there, whichever recent versions the proxy puts together. */
#include "scenarios/traffic.h"

#define LAG_MS (2 * SL_SECOND)
#define STILL_CURRENT INT64_MAX

/* Some of the requests, and where one view of the proxy sends them. */
typedef struct flow {
    const json_t *route, *service; /* the versions; either may be NULL */
    const char *backend;
    const char *hash; /* NULL if it takes any pods */
    int64_t weight;   /* 0 for a header route */
    bool has_no_service;
} flow;

typedef SL_LIST(flow) flows;

static bool may_be_in_use(const world *w, const sighted *version)
{
    return version->until_ms > w->now_ms - LAG_MS;
}

static void add_flows(world *w, flows *list, const json_t *route, const char *backend,
                      int64_t weight)
{
    const traffic *t = w->state;
    if (t->mode == BY_HASH && sl_one_of(backend, SL_STRINGS(STABLE_SERVICE, CANARY_SERVICE))) {
        const json_t *entry = sl_json_find(sl_json_at(route, "spec", "backends"), "name", backend);
        *SL_PUSH(&w->arena, *list) =
            (flow){route, NULL, backend, sl_json_str(entry, SL_HASH_LABEL), weight};
        return;
    }
    SL_EACH (version, t->versions)
        if (version->name && sl_equal(version->name, backend) && may_be_in_use(w, version))
            *SL_PUSH(&w->arena, *list) =
                (flow){route,   version->object,
                       backend, sl_json_str(version->object, "spec", "selector", SL_HASH_LABEL),
                       weight,  !version->object};
}

static flows possible_flows(world *w)
{
    const traffic *t = w->state;
    flows list = {0};
    if (t->mode == BLUE_GREEN) {
        add_flows(w, &list, NULL, STABLE_SERVICE, t->total);
        add_flows(w, &list, NULL, CANARY_SERVICE, 0);
        return list;
    }
    SL_EACH (version, t->versions) {
        if (version->name || !may_be_in_use(w, version))
            continue;
        SL_JSON_EACH (backend, sl_json_at(version->object, "spec", "backends"))
            if (sl_json_int(backend, "weight"))
                add_flows(w, &list, version->object, sl_json_str(backend, "name"),
                          sl_json_int(backend, "weight"));
        SL_JSON_EACH (rule, sl_json_at(version->object, "spec", "rules"))
            add_flows(w, &list, version->object, sl_json_str(rule, "to"), 0);
    }
    return list;
}

static bool is_experiment(const json_t *set)
{
    return sl_equal(sl_json_str(sl_controller_of(set), "kind"), "Experiment");
}

static int64_t pods_needed(world *w, const flow *each, const json_t *set)
{
    const traffic *t = w->state;
    if (t->scaled_by_hand || is_experiment(set))
        return 1;
    return SL_MAX((t->least_replicas * each->weight + t->total - 1) / t->total, 1);
}

static bool other_pods_have_failed(world *w, const json_t *own)
{
    sl_objects sets = sim_owned(w, NULL, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (!sl_equal(sl_uid(set->json), sl_uid(own)) && sim_pods_have_failed(w, set->json))
            return true;
    return false;
}

/* Pods that have failed are not Sluice's doing, and maxUnavailable may be missing. */
static void check_receives(world *w, const flow *each)
{
    const traffic *t = w->state;
    const json_t *set = set_with(w, each->hash);
    if (each->has_no_service)
        sim_fail(w, "requests may go to Service %s, which is gone", each->backend);
    if (!each->hash || each->has_no_service)
        return;
    int64_t there = sim_serving_as_known(w, set, 0);
    int64_t needed = SL_MAX(pods_needed(w, each, set) - (t->dynamic ? 0 : 1), 1);
    /* Too few pods are better than a side whose own have failed. */
    if (other_pods_have_failed(w, set))
        needed = 1;
    if (there < needed)
        sim_fail(w,
                 "a weight of %" PRId64 " may go by %s to %s, which has %" PRId64 " of the %" PRId64
                 " pods for it",
                 each->weight, each->backend, each->hash, there, needed);
}

static bool had_as_much(const flows *before, const flow *each)
{
    SL_EACH (other, *before)
        if (sl_equal(other->hash, each->hash) && other->weight >= each->weight &&
            other->has_no_service == each->has_no_service)
            return true;
    return false;
}

static void check_shrinks(world *w, const sim_change *change)
{
    int64_t size = sl_json_int(change->after, "spec", "replicas");
    if (sim_serving(change->after) >= sim_serving(change->before))
        return;
    /* Pods that the controller knew as failed may have come back since. */
    bool recovering = !sim_serving_as_known(w, change->before, 0);
    flows list = possible_flows(w);
    SL_EACH (each, list) {
        if (!sl_equal(each->hash, sl_label(change->before, SL_HASH_LABEL)) || recovering)
            continue;
        if (size < pods_needed(w, each, change->before))
            sim_fail(w,
                     "%s shrinks to %" PRId64 " while a weight of %" PRId64 " may go to it by %s",
                     change->ref.name, size, each->weight, each->backend);
        if (each->service && !sl_json_at(each->service, "spec", "selector", SL_SERVING_LABEL))
            sim_fail(w, "%s loses pods that Service %s may still select", change->ref.name,
                     each->backend);
        sim_note(w, SIM_PODS_DRAINED);
    }
}

/* A Route that a person has reset tells nothing of Sluice, so the proxy is taken to miss it. */
static void note_version(world *w, const sim_change *change, bool by_sluice)
{
    traffic *t = w->state;
    const char *name = sim_is(change, &sl_kind_service, NULL) ? change->ref.name : NULL;
    size_t kept = 0;
    SL_EACH (version, t->versions) {
        if (sl_equal(version->name, name) && version->until_ms == STILL_CURRENT)
            version->until_ms = w->now_ms;
        if (may_be_in_use(w, version))
            t->versions.items[kept++] = *version;
    }
    t->versions.count = kept;
    if (name || by_sluice || !change->before)
        *SL_PUSH(&w->arena, t->versions) = (sighted){name, change->after, STILL_CURRENT};
}

void traffic_check_proxy(world *w, const sim_change *change)
{
    const traffic *t = w->state;
    bool by_sluice = (change->planned_ms || t->routing);
    if (sim_is(change, &sl_kind_replica_set, NULL) && by_sluice && !t->recreating)
        check_shrinks(w, change);
    if (!sim_is(change, &sl_kind_service, NULL) && !sim_is(change, &sim_kind_route, NAME))
        return;

    flows before = possible_flows(w);
    note_version(w, change, by_sluice);
    flows after = by_sluice && !t->recreating ? possible_flows(w) : (flows){0};
    SL_EACH (each, after) {
        if (had_as_much(&before, each))
            continue;
        check_receives(w, each);
        sim_note(w, t->mode == BLUE_GREEN                    ? SIM_ACTIVE_SWITCHED
                    : is_experiment(set_with(w, each->hash)) ? SIM_EXPERIMENT_FED
                                                             : SIM_TRAFFIC_SHIFTED);
    }
}

void traffic_check_home(world *w, const char *when)
{
    const char *stable = sl_label(stable_set(w), SL_HASH_LABEL);
    flows list = possible_flows(w);
    SL_EACH (each, list) {
        bool by_itself = ((const traffic *)w->state)->mode == EXTERNAL;
        bool preview = ((const traffic *)w->state)->mode == BLUE_GREEN && !each->weight;
        if (!preview && each->hash && !sl_equal(each->hash, stable) &&
            !(by_itself && is_experiment(set_with(w, each->hash))))
            sim_fail(w, "%s, requests go by %s to %s and not to the stable pods", when,
                     each->backend, each->hash);
    }
}
