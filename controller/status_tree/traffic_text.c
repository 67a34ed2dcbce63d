#include "status_tree/traffic_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define MAX_MATCHES_SHOWN 3

int64_t sl_traffic_max_weight(const json_t *rollout)
{
    int64_t most =
        sl_json_int(rollout, "spec", "strategy", "canary", "trafficRouting", "maxTrafficWeight");
    return most > 0 ? most : 100;
}

const char *sl_traffic_percent(sl_arena *arena, const json_t *rollout, int64_t weight)
{
    return sl_arena_format(arena, "%.7g%%",
                           100.0 * (double)weight / (double)sl_traffic_max_weight(rollout));
}

const char *sl_router_words_in(const char *message)
{
    for (const char *at = sl_or(message, ""); (at = strstr(at, "router ")); at++) {
        const char *name = at + strlen("router ");
        bool begins_clause = at == message || (at - message >= 2 && strchr(":;", at[-2]));
        if (begins_clause && name[strcspn(name, ": ")] == ':')
            return at;
    }
    return NULL;
}

bool sl_router_is_at_fault(const char *message)
{
    return sl_router_words_in(message) && !strstr(message, "traffic is being routed");
}

/* "x-canary is yes" */
static void add_match(sl_arena *arena, sl_strings *parts, const char *subject, const json_t *match)
{
    static const char *const verbs[][2] = {
        {"exact", "is"}, {"prefix", "begins with"}, {"regex", "matches"}};
    for (size_t i = 0; i < SL_COUNT(verbs); i++)
        if (sl_json_str(match, verbs[i][0]))
            *SL_PUSH(arena, *parts) = sl_arena_format(arena, "%s %s %.60s", sl_or(subject, ""),
                                                      verbs[i][1], sl_json_str(match, verbs[i][0]));
}

const char *sl_traffic_route_text(sl_arena *arena, const json_t *step)
{
    const json_t *mirror = sl_json_at(step, "setMirrorRoute");
    const json_t *matches =
        sl_json_at(mirror ? mirror : sl_json_at(step, "setHeaderRoute"), "match");
    if (!json_array_size(matches))
        return NULL;

    sl_strings parts = {0};
    SL_JSON_EACH (match, matches) {
        add_match(arena, &parts, sl_json_str(match, "headerName"),
                  sl_json_at(match, "headerValue"));
        add_match(arena, &parts, "method", sl_json_at(match, "method"));
        add_match(arena, &parts, "path", sl_json_at(match, "path"));
        const char *name;
        json_t *value;
        json_object_foreach (sl_json_at(match, "headers"), name, value)
            add_match(arena, &parts, name, value);
    }
    const char *which = parts.count ? sl_arena_format(arena, "requests whose %s",
                                                      sl_join_some(arena, parts, MAX_MATCHES_SHOWN))
                                    : "all requests";
    if (!mirror)
        return which;
    return sl_json_at(mirror, "percentage")
               ? sl_arena_format(arena, "copies of %" PRId64 "%% of %s",
                                 sl_json_int(mirror, "percentage"), which)
               : sl_arena_format(arena, "copies of %s", which);
}
