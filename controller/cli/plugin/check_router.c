/* One suite for every router. It knows no kind of object, so it compares the results of different
 * ways to one split: a router's answer must follow from the split, not from the way there. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/plugin/check.h"

#define SOME_PERCENT 37
#define ROUTE_NAME "sluice-check"
#define HEADER_NAME "x-sluice-check"
#define MIRROR_PATH "/sluice-check"
#define OTHER_HASH "7b9f6d5c4f"
#define EXPERIMENT_SERVICE "sluice-check-baseline"
#define EXPERIMENT_HASH "8d5c7f6b9c"
#define FOREIGN_KEY "sluice-check-foreign"

typedef struct router_trial {
    sl_routing routing;
    sl_routing_split some;     /* a canary in mid-release */
    json_t *resting, *shifted; /* the objects at weight 0, and then at `some` */
    bool has_routed, is_external;
    verdict stopped; /* by the first Route of this check that gave no objects; else a PASS */
    /* The first fault of each kind in any reply. */
    const char *unsteady, *ignored;
} router_trial;

static router_trial *trial_of(const checker *c)
{
    return c->service.router;
}

static bool claims(const checker *c, const char *ability)
{
    return sl_json_bool(trial_of(c)->routing.description, ability);
}

static const char *first_change(const checker *c, const json_t *before, const json_t *after)
{
    sl_strings changes = sl_routing_changes(&trial_of(c)->routing, before, after);
    return changes.count ? changes.items[0] : NULL;
}

static const char *text_of(const checker *c, const json_t *value)
{
    return sl_arena_own(c->driver.arena, sl_json_dump(value));
}

static verdict judge_error(checker *c, const sl_reply *reply)
{
    if (reply->code < 0)
        return (verdict){FAIL, reply->error};
    return VERDICT(c, FAIL, "%s: %s", sl_reply_phase(reply),
                   sl_or(sl_json_str(reply->body, "message"), "(no message)"));
}

/* NULL if the reply gives no objects. The trial's `stopped` then says why. */
static json_t *read_objects(checker *c, const json_t *objects, const sl_reply *reply)
{
    router_trial *t = trial_of(c);
    json_t *result = NULL;
    const char *ignored = NULL;
    sl_error err;
    if (sl_reply_is_error(reply))
        t->stopped = judge_error(c, reply);
    else if (t->is_external && sl_equal(sl_reply_phase(reply), "RUNNING"))
        t->stopped = VERDICT(c, WARN, "still RUNNING; raise --cleanup-timeout if it needs longer");
    else if (sl_routing_apply(&t->routing, objects, reply->body, &result, &ignored, &err) < 0)
        t->stopped = VERDICT(c, FAIL, "%s", err.text);
    t->ignored = sl_or(t->ignored, ignored);
    return result;
}

static json_t *route_once(checker *c, const json_t *objects, sl_routing_split split)
{
    router_trial *t = trial_of(c);
    if (!objects)
        return NULL;
    t->has_routed = true;
    json_t *request = sl_routing_request(&t->routing, split, objects);
    return read_objects(c, objects, sl_routing_follow(&t->routing, request, c->cleanup_timeout_ms));
}

/* Takes NULL for the objects, so that calls can be chained. As in the controller, the router is
 * then given its own result. */
static json_t *route(checker *c, const json_t *objects, sl_routing_split split)
{
    json_t *result = route_once(c, objects, split), *again = route_once(c, result, split);
    if (again)
        trial_of(c)->unsteady = sl_or(trial_of(c)->unsteady, first_change(c, result, again));
    return again ? result : NULL;
}

/* `fault` is what a difference would show. */
static verdict expect_same(checker *c, const json_t *want, const json_t *got, const char *fault,
                           const char *praise)
{
    if (!want || !got)
        return trial_of(c)->stopped;
    const char *change = first_change(c, want, got);
    return change ? VERDICT(c, FAIL, "%s: %s", fault, change) : (verdict){PASS, praise};
}

/* An external router may have nothing to show. */
static bool shows_nothing(const checker *c, const json_t *before, const json_t *after)
{
    return !trial_of(c)->is_external && !first_change(c, before, after);
}

static verdict check_config(checker *c)
{
    c->service.router = SL_NEW(c->driver.arena, router_trial, 1);
    sl_routing_init(&trial_of(c)->routing, &c->driver);
    trial_of(c)->some.weight = SL_MAX(trial_of(c)->routing.total_weight * SOME_PERCENT / 100, 1);
    return check_validate(c);
}

static verdict describe(checker *c)
{
    router_trial *t = trial_of(c);
    const sl_reply *reply = sl_routing_describe(&t->routing);
    if (reply->code < 0)
        return judge_error(c, reply);
    if (sl_reply_is_error(reply))
        return VERDICT(c, WARN, "%s; give a --config that works", judge_error(c, reply).words);
    if (!json_equal(reply->body, sl_routing_describe(&t->routing)->body))
        return (verdict){FAIL, "the same request got two different answers"};

    size_t count = json_array_size(sl_json_at(reply->body, "objects"));
    t->is_external = sl_json_bool(reply->body, "external");
    if (count == 0 && !t->is_external)
        return (verdict){FAIL, "it names no objects and is not `external`, so it cannot route"};
    sl_error err;
    if (sl_routing_load(&t->routing, reply->body, &err) < 0)
        return VERDICT(c, WARN, "%s", err.text);
    return VERDICT(c, PASS, "it names %zu object%s%s", count, count == 1 ? "" : "s",
                   t->is_external ? ", and is external" : "");
}

static verdict check_describe(checker *c)
{
    verdict v = describe(c);
    if (v.result != PASS)
        c->service.skip = "it takes the objects that Describe names";
    return v;
}

static verdict check_rest(checker *c)
{
    router_trial *t = trial_of(c);
    t->resting = route(c, t->routing.objects, (sl_routing_split){0});
    t->shifted = route(c, t->resting, t->some);
    if (t->shifted)
        return (verdict){PASS, "it answers at rest and in mid-release"};
    c->service.skip = "the first Route failed";
    return t->stopped;
}

static verdict check_weights(checker *c)
{
    router_trial *t = trial_of(c);
    json_t *all = route(c, t->shifted, (sl_routing_split){t->routing.total_weight});
    if (!all)
        return t->stopped;
    if (shows_nothing(c, t->resting, t->shifted) || shows_nothing(c, t->shifted, all) ||
        shows_nothing(c, t->resting, all))
        return VERDICT(c, FAIL,
                       "the canary's weights 0, %" PRId64 " and %" PRId64 " do not each give other "
                       "objects; check that these have the Services \"%s\" and \"%s\"",
                       t->some.weight, t->routing.total_weight, t->routing.stable_service,
                       t->routing.canary_service);
    return expect_same(c, t->shifted, route(c, all, t->some),
                       "one weight gives other objects when it is reached from above",
                       t->is_external ? "it takes each weight" : "each gives other objects");
}

static verdict check_total(checker *c)
{
    router_trial *t = trial_of(c);
    sl_routing_split finer = {t->some.weight, .total_weight = t->routing.total_weight * 10};
    if (t->is_external || finer.total_weight > INT32_MAX)
        return (verdict){SKIP, "there is nothing to compare"};
    const sl_reply *reply = sl_driver_await(
        sl_routing_send(&t->routing, sl_routing_request(&t->routing, finer, t->shifted)));
    if (sl_equal(sl_reply_phase(reply), "FATAL"))
        return (verdict){PASS, "it refuses another total"};
    json_t *result = read_objects(c, t->shifted, reply);
    if (result && shows_nothing(c, t->shifted, result))
        return (verdict){FAIL, "ten times the total gives the same objects; use the stable weight "
                               "or total_weight, or answer FATAL"};
    return result ? (verdict){PASS, "it follows maxTrafficWeight"} : t->stopped;
}

static verdict check_way_back(checker *c)
{
    router_trial *t = trial_of(c);
    return expect_same(c, t->resting, route(c, t->shifted, (sl_routing_split){0}),
                       "after a release the objects are not as they were at rest",
                       "it leads to the resting state");
}

/* As when someone applies the manifests again in mid-release. */
static verdict check_drift(checker *c)
{
    router_trial *t = trial_of(c);
    return expect_same(c, t->shifted, route(c, t->routing.objects, t->some),
                       "the files' objects get another split than those at rest",
                       "it mends objects that were applied again");
}

static verdict check_hashes(checker *c)
{
    router_trial *t = trial_of(c);
    if (!claims(c, "by_hash"))
        return (verdict){SKIP, "it does not claim by_hash"};
    json_t *result = route(c, t->resting, (sl_routing_split){.canary_hash = OTHER_HASH});
    if (result && !t->is_external && !strstr(text_of(c, result), OTHER_HASH))
        return (verdict){FAIL, "it claims by_hash, but the canary's hash is in no object"};
    return expect_same(c, t->resting, route(c, result, (sl_routing_split){0}),
                       "an earlier hash leaves a trace", "it follows the canary's hash");
}

/* Something that a split can have for a while. */
typedef struct addition {
    const char *ability;
    sl_routing_split with, without;
    const char *mark, *other_mark; /* one of them must then be in the objects */
} addition;

static sl_routing_split at_weight(sl_routing_split split, int64_t weight)
{
    split.weight = weight;
    return split;
}

static verdict check_addition(checker *c, addition a)
{
    router_trial *t = trial_of(c);
    if (!claims(c, a.ability))
        return VERDICT(c, SKIP, "it does not claim %s", a.ability);
    json_t *added = route(c, t->resting, a.with);
    if (!added)
        return t->stopped;
    const char *text = text_of(c, added);
    if (!t->is_external && !strstr(text, a.mark) && !strstr(text, sl_or(a.other_mark, a.mark)))
        return VERDICT(c, FAIL, "it claims %s, but \"%s\" is in no object", a.ability, a.mark);

    json_t *moved = route(c, added, at_weight(a.with, t->some.weight));
    verdict v = expect_same(c, route(c, t->shifted, at_weight(a.with, t->some.weight)), moved,
                            "it matters whether the weight or the addition came first", NULL);
    if (v.result == PASS)
        v = expect_same(c, t->shifted, route(c, moved, at_weight(a.without, t->some.weight)),
                        "its removal leaves a trace", NULL);
    if (v.result != PASS)
        return v;
    return expect_same(c, t->resting, route(c, moved, a.without), "the way back leaves a trace",
                       "added, kept while weights move, and removed");
}

static verdict check_route(checker *c, const char *ability, const char *field, const char *rule,
                           const char *mark)
{
    sl_arena *arena = c->driver.arena;
    return check_addition(
        c, (addition){
               .ability = ability,
               .with.routes = sl_arena_pack(arena, "[{s:s, s:s}]", "name", ROUTE_NAME, field, rule),
               .without.routes = sl_arena_pack(arena, "[{s:s}]", "name", ROUTE_NAME),
               .mark = mark,
           });
}

static verdict check_header_route(checker *c)
{
    return check_route(c, "header_routes", "header_json",
                       "{\"name\":\"" ROUTE_NAME "\",\"match\":[{\"headerName\":\"" HEADER_NAME
                       "\",\"headerValue\":{\"exact\":\"yes\"}}]}",
                       HEADER_NAME);
}

static verdict check_mirror_route(checker *c)
{
    return check_route(c, "mirror_routes", "mirror_json",
                       "{\"name\":\"" ROUTE_NAME "\",\"percentage\":50,"
                       "\"match\":[{\"path\":{\"prefix\":\"" MIRROR_PATH "\"}}]}",
                       MIRROR_PATH);
}

static json_t *experiment_at(const checker *c, int64_t weight)
{
    return sl_arena_pack(c->driver.arena, "[{s:s, s:s, s:I}]", "service", EXPERIMENT_SERVICE,
                         "hash", EXPERIMENT_HASH, "weight", (json_int_t)weight);
}

static verdict check_experiments(checker *c)
{
    return check_addition(
        c, (addition){
               .ability = "experiments",
               .with.experiments = experiment_at(c, trial_of(c)->routing.total_weight / 10),
               .without.former_experiments = experiment_at(c, 0),
               .mark = EXPERIMENT_SERVICE,
               .other_mark = EXPERIMENT_HASH,
           });
}

static void plant_foreign_fields(json_t *value)
{
    const char *key;
    json_t *member;
    SL_JSON_EACH (item, value)
        plant_foreign_fields(item);
    json_object_foreach (value, key, member)
        plant_foreign_fields(member);
    if (json_is_object(value))
        sl_json_set_str(value, FOREIGN_KEY, "kept");
}

static size_t count_foreign_fields(const checker *c, const json_t *value)
{
    size_t count = 0;
    for (const char *at = text_of(c, value); (at = strstr(at, FOREIGN_KEY)); at++)
        count++;
    return count;
}

static verdict check_foreign_fields(checker *c)
{
    router_trial *t = trial_of(c);
    json_t *planted = sl_arena_json(c->driver.arena, json_deep_copy(t->resting));
    if (json_array_size(planted) == 0)
        return (verdict){SKIP, "it has no objects"};
    SL_JSON_EACH (object, planted) {
        if (sl_routing_creates(&t->routing, object))
            continue;
        plant_foreign_fields(sl_json_ensure(object, "metadata", "labels"));
        plant_foreign_fields(sl_json_ensure(object, "metadata", "annotations"));
        plant_foreign_fields(sl_json_at(object, "spec"));
    }
    json_t *result = route_once(c, planted, t->some);
    if (!result)
        return VERDICT(c, WARN, "with unknown fields in its objects: %s", t->stopped.words);
    SL_JSON_EACH (before, planted) {
        const json_t *after = sl_routing_find(&t->routing, result, before);
        for (const char *const *part = SL_STRINGS("metadata", "spec"); *part; part++)
            if (count_foreign_fields(c, sl_json_at(after, *part)) <
                count_foreign_fields(c, sl_json_at(before, *part)))
                return VERDICT(c, sl_equal(*part, "spec") ? WARN : FAIL,
                               "it drops fields that it does not know from the %s of its %s; "
                               "change objects in place",
                               *part, sl_json_str(before, "kind"));
    }
    return (verdict){PASS, "it keeps what it does not know"};
}

static verdict check_concurrent_routes(checker *c)
{
    router_trial *t = trial_of(c);
    if (t->is_external)
        return (verdict){SKIP, "an external router gets only splits that are meant"};
    sl_driver_call *calls[CONCURRENT_CALLS];
    for (size_t i = 0; i < SL_COUNT(calls); i++)
        calls[i] = sl_routing_send(
            &t->routing,
            sl_routing_request(&t->routing, i % 2 ? t->some : (sl_routing_split){0}, t->resting));
    verdict v = {PASS};
    for (size_t i = 0; i < SL_COUNT(calls); i++) {
        const sl_reply *reply = sl_driver_await(calls[i]);
        if (v.result == PASS)
            v = expect_same(c, i % 2 ? t->shifted : t->resting, read_objects(c, t->resting, reply),
                            "calls that overlap disturb each other", "calls at once agree");
    }
    return v;
}

static verdict check_steady(checker *c)
{
    if (trial_of(c)->unsteady)
        return VERDICT(c, FAIL, "given its own result it changes that, and would never end: %s",
                       trial_of(c)->unsteady);
    return (verdict){PASS, "given its own result, it changes nothing"};
}

static verdict check_written(checker *c)
{
    if (trial_of(c)->ignored)
        return VERDICT(c, WARN, "it changes what the controller does not write: %s",
                       trial_of(c)->ignored);
    return (verdict){PASS, "it changes only what it described"};
}

static verdict check_traffic_is_back(checker *c)
{
    router_trial *t = trial_of(c);
    if (!t || !t->is_external || !t->has_routed)
        return (verdict){SKIP, "no real traffic was moved"};
    bool interrupted = c->driver.interrupted;
    c->driver.interrupted = false;
    if (!c->driver.instance)
        sl_driver_start(&c->driver);
    sl_routing_split back = {
        .routes = sl_arena_pack(c->driver.arena, "[{s:s}]", "name", ROUTE_NAME),
        .former_experiments = claims(c, "experiments") ? experiment_at(c, 0) : NULL,
    };
    bool done = route_once(c, t->routing.objects, back);
    c->driver.interrupted |= interrupted;
    return done ? (verdict){PASS, "all traffic is back with the stable pods"}
                : VERDICT(c, t->stopped.result, "traffic may be left with the canary: %s",
                          t->stopped.words);
}

const check router_checks[] = {
    {"router: validate", check_config},
    {"router: unknown key", check_unknown_key},
    {"router: describe", check_describe},
    {"router: route", check_rest},
    {"router: weights", check_weights},
    {"router: total weight", check_total},
    {"router: way back", check_way_back},
    {"router: drift", check_drift},
    {"router: hashes", check_hashes},
    {"router: header route", check_header_route},
    {"router: mirror route", check_mirror_route},
    {"router: experiments", check_experiments},
    {"router: foreign fields", check_foreign_fields},
    {"router: concurrency", check_concurrent_routes},
    {"router: repeated route", check_steady},
    {"router: own fields", check_written},
    {"router: clean-up", check_traffic_is_back, .always = true},
    {0},
};
