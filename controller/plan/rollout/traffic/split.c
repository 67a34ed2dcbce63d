#include "plan/rollout/traffic/split.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"

#define WITH_ROUTES ", with managed routes"
#define DIGEST_LEAD " (config "

static const char *const move_reasons[] = {
    [ROLLOUT_MOVE_SHIFT] = "WeightsChanged",
    [ROLLOUT_MOVE_SWITCH] = "PodsChanged",
    [ROLLOUT_MOVE_PREPARE] = "CanaryPrepared",
};

static rollout_destination read_destination(const json_t *json)
{
    return (rollout_destination){sl_or(sl_json_str(json, "serviceName"), NULL),
                                 sl_or(sl_json_str(json, "podTemplateHash"), NULL),
                                 sl_clamp(sl_json_int(json, "weight"), 0, INT32_MAX)};
}

/* Argo Rollouts writes no such condition, so what it has left is a shift still to be verified. */
static void read_condition(sl_arena *arena, const json_t *condition, rollout_split *split)
{
    const char *message = sl_or(sl_json_str(condition, "message"), "");
    const char *digest = sl_after(message, DIGEST_LEAD);
    split->digest = digest ? sl_arena_strndup(arena, digest, sl_hex_length(digest)) : NULL;
    const char *routes = strstr(message, WITH_ROUTES);
    split->has_routes = routes && digest && routes < digest;
    split->remark = digest ? sl_skip_prefix(digest + sl_hex_length(digest), "); ") : NULL;
    for (size_t move = 0; move < SL_COUNT(move_reasons); move++)
        if (sl_equal(sl_json_str(condition, "reason"), move_reasons[move]))
            split->move = (rollout_move)move;
    split->moved_ms = sl_json_time(condition, "lastTransitionTime");
    split->verified = sl_equal(sl_json_str(condition, "status"), "True");
    split->verified_ms = split->verified ? sl_json_time(condition, "lastUpdateTime") : 0;
}

rollout_split rollout_split_read(sl_arena *arena, const json_t *rollout)
{
    const json_t *canary = sl_json_at(rollout, "status", "canary");
    const json_t *weights = sl_json_at(canary, "weights");
    rollout_split split = {
        .exists = json_is_object(weights),
        .stable = read_destination(sl_json_at(weights, "stable")),
        .canary = read_destination(sl_json_at(weights, "canary")),
        .ping_is_stable = sl_equal(sl_json_str(canary, "stablePingPong"), "ping"),
    };
    SL_JSON_EACH (each, sl_json_at(weights, "additional"))
        *SL_PUSH(arena, split.experiments) = read_destination(each);
    if (split.exists)
        read_condition(arena, sl_condition(rollout, ROLLOUT_TRAFFIC_CONDITION), &split);
    return split;
}

static json_t *destination_json(const rollout_destination *destination)
{
    return json_pack("{s:I, s:s*, s:s*}", "weight", (json_int_t)destination->weight, "serviceName",
                     destination->service, "podTemplateHash", destination->hash);
}

static json_t *condition_json(sl_arena *arena, const rollout_split *split)
{
    const char *message = sl_arena_format(arena, "%s" DIGEST_LEAD "%s)",
                                          rollout_split_describe(arena, split), split->digest);
    if (split->verified && split->remark)
        message = sl_arena_format(arena, "%s; %s", message, split->remark);
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s}", "type", ROLLOUT_TRAFFIC_CONDITION, "status",
                     split->verified ? "True" : "False", "reason", move_reasons[split->move],
                     "message", message, "lastUpdateTime",
                     sl_time_format(split->verified ? split->verified_ms : split->moved_ms).text,
                     "lastTransitionTime", sl_time_format(split->moved_ms).text);
}

void rollout_split_write(sl_arena *arena, json_t *status, const rollout_split *split)
{
    if (!split->exists) {
        json_object_del(sl_json_at(status, "canary"), "weights");
        return;
    }
    json_t *additional = sl_arena_pack(arena, "[]");
    SL_EACH (each, split->experiments)
        json_array_append_new(additional, destination_json(each));
    json_t *weights =
        sl_arena_pack(arena, "{s:o, s:o, s:b}", "canary", destination_json(&split->canary),
                      "stable", destination_json(&split->stable), "verified", split->verified);
    sl_json_set(weights, "additional", additional);
    sl_json_set(sl_json_ensure(status, "canary"), "weights", weights);
    if (split->digest && sl_json_at(status, "conditions"))
        json_array_append_new(sl_json_at(status, "conditions"), condition_json(arena, split));
}

const char *rollout_split_describe(sl_arena *arena, const rollout_split *split)
{
    const char *text = sl_arena_format(arena, "stable %" PRId64 ", canary %" PRId64,
                                       split->stable.weight, split->canary.weight);
    SL_EACH (each, split->experiments)
        text = sl_arena_format(arena, "%s, %s %" PRId64, text,
                               sl_or(each->service, sl_or(each->hash, "experiment")), each->weight);
    return split->has_routes ? sl_arena_format(arena, "%s" WITH_ROUTES, text) : text;
}

int64_t rollout_split_total(const rollout_split *split)
{
    int64_t total = split->stable.weight + split->canary.weight;
    SL_EACH (each, split->experiments)
        total += each->weight;
    return SL_MIN(total, INT32_MAX);
}

bool rollout_split_is_home(const rollout_split *split)
{
    return !rollout_split_feeds_canary(split) && !split->experiments.count;
}

rollout_split rollout_split_home(const rollout_split *split)
{
    rollout_split home = *split;
    home.stable.weight = rollout_split_total(split);
    home.canary.weight = 0;
    home.experiments = (rollout_destinations){0};
    home.has_routes = false;
    return home;
}

bool rollout_destinations_equal(rollout_destinations a, rollout_destinations b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!sl_equal(a.items[i].service, b.items[i].service) ||
            !sl_equal(a.items[i].hash, b.items[i].hash) || a.items[i].weight != b.items[i].weight)
            return false;
    return a.count == b.count;
}
