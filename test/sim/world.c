#include "world.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/yaml.h"
#include "controller.h"
#include "kubernetes.h"
#include "model/meta.h"

/* Longer than any wait in a scenario, and than the default progress deadline. */
#define SILENCE_MS (20 * SL_MINUTE)
#define MAX_STEPS_TO_REST 60000
#define MAX_NUDGES 50
#define START_MS INT64_C(1767614400000)

/* SplitMix64. */
int64_t sim_pick(world *w, int64_t bound)
{
    uint64_t z = w->random += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return bound > 0 ? (int64_t)((z ^ z >> 31) % (uint64_t)bound) : 0;
}

bool sim_chance(world *w, int percent)
{
    return sim_pick(w, 100) < percent;
}

void sim_fail(world *w, const char *format, ...)
{
    if (w->failure)
        return;
    va_list args;
    va_start(args, format);
    w->failure = sl_arena_vformat(&w->arena, format, args);
    va_end(args);
    sim_trace(w, "FAILED: %s", w->failure);
}

void sim_trace(world *w, const char *format, ...)
{
    if (!w->verbose)
        return;
    va_list args;
    va_start(args, format);
    printf("%9.3f %s\n", (double)(w->now_ms - START_MS) / SL_SECOND,
           sl_arena_vformat(&w->arena, format, args));
    va_end(args);
}

json_t *sim_yaml(world *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = sl_arena_vformat(&w->arena, format, args);
    va_end(args);
    json_t *value = NULL;
    sl_error err;
    if (sl_yaml_parse(text, strlen(text), &value, &err) < 0)
        sim_fail(w, "%s in %s", err.text, text);
    return sl_arena_json(&w->arena, value);
}

static sl_ref ref_to(const sl_kind *kind, const char *name)
{
    return (sl_ref){NULL, kind, SIM_NAMESPACE, name};
}

static void act(world *w, sl_request request)
{
    sl_reply reply = sim_api_serve(&w->api, &request, (sim_change){0});
    if (reply.code < 0)
        sim_fail(w, "a person's write to %s failed: %s", sl_ref_text(&w->arena, request.ref),
                 reply.error);
}

void sim_create(world *w, const sl_kind *kind, json_t *object)
{
    sl_ref ref = {NULL, kind, sl_or(sl_namespace(object), SIM_NAMESPACE), sl_name(object)};
    act(w, (sl_request){SL_CREATE, ref, .body = object});
}

void sim_edit(world *w, const sl_kind *kind, const char *name, json_t *patch)
{
    act(w, (sl_request){SL_MERGE, ref_to(kind, name), .body = patch});
}

void sim_delete(world *w, const sl_kind *kind, const char *name)
{
    act(w, (sl_request){SL_DELETE, ref_to(kind, name)});
}

json_t *sim_get(world *w, const sl_kind *kind, const char *name)
{
    return sim_api_get(&w->api, ref_to(kind, name));
}

bool sim_order(world *w, const sl_kind *kind, const char *name, sl_order_fn *obey, sl_order order)
{
    SL_CLEANUP(sl_store_done) sl_store store = {0};
    sl_pass pass = {0};
    sl_error err = {"not found"};
    int r = -ENOENT;
    do {
        SL_EACH (table, pass.tables)
            sim_api_load(&w->api, *table);
        pass = (sl_pass){
            .arena = &w->arena, .settings = &w->settings, .now_ms = w->now_ms, .store = &store};
        pass.self = sl_get(&pass, ref_to(kind, name));
        if (pass.self)
            r = obey(&pass, &order, &err);
    } while (pass.missing);

    sim_trace(w, "a person gives %s order %d%s: %s", name, order.verb, order.full ? " (full)" : "",
              r < 0 ? err.text : "accepted");
    for (size_t i = 0; r == 0 && i < pass.writes.count; i++) {
        act(w, pass.writes.items[i]);
        sl_pass_wrote(&pass, i, sim_api_get(&w->api, pass.writes.items[i].ref));
    }
    return r == 0;
}

/* One step by whoever is next. `lag` is how often in a hundred the watches miss their turn, which
 * is what makes the cache stale. Returns false if nobody has anything to do right now. */
static bool step(world *w, int lag)
{
    static bool (*const actors[])(world *) = {sim_controller_work, sim_controller_answer,
                                              sim_kubernetes_step, sim_controller_watch};
    size_t count = SL_COUNT(actors) - sim_chance(w, lag);
    size_t first = (size_t)sim_pick(w, (int64_t)count);
    w->now_ms += sim_pick(w, 20);
    for (size_t i = 0; i < count; i++)
        if (actors[(first + i) % count](w))
            return true;
    return sim_controller_watch(w);
}

/* Runs until nothing has been written for SILENCE_MS. */
static void come_to_rest(world *w)
{
    uint64_t version = w->api.version;
    int64_t quiet_ms = w->now_ms + SILENCE_MS;
    for (int steps = 0; !w->failure; steps++) {
        bool busy = step(w, 0);
        if (version != w->api.version) {
            version = w->api.version;
            quiet_ms = w->now_ms + SILENCE_MS;
        }
        if (!busy)
            w->now_ms = SL_MAX(w->now_ms, SL_MIN(sim_controller_next_ms(w), quiet_ms));
        if (!busy && w->now_ms >= quiet_ms)
            return;
        if (steps == MAX_STEPS_TO_REST)
            sim_fail(w, "the controller never comes to rest");
    }
}

static void storm(world *w)
{
    int64_t turns = 1 + sim_pick(w, 8);
    for (int turn = 0; turn < turns && !w->failure; turn++) {
        w->scenario->meddle(w, turn);
        int lag = w->unreliable && sim_chance(w, 50) ? 95 : 0;
        for (int64_t steps = sim_pick(w, INT64_C(4) << sim_pick(w, 9)); steps > 0 && !w->failure;
             steps--)
            if (!step(w, lag))
                w->now_ms =
                    SL_MAX(w->now_ms, SL_MIN(sim_controller_next_ms(w), w->now_ms + SL_SECOND));
    }
}

int64_t sim_run(const sim_options *options, sl_error *err)
{
    static const char *home[] = {SIM_NAMESPACE};
    world w = {.scenario = options->scenario,
               .seed = options->seed,
               .random = options->seed,
               .now_ms = START_MS,
               .settings = {.home_namespace = SIM_NAMESPACE,
                            .config_map = "sluice-config",
                            .application_namespaces = {home, 1},
                            .chart_interval_ms = SL_MINUTE},
               .api.world = &w,
               .verbose = options->verbose,
               .crash_at = options->crash_at};
    sim_controller_start(&w);
    w.scenario->begin(&w);
    come_to_rest(&w);

    w.unreliable = options->faults;
    storm(&w);
    w.unreliable = false;

    int nudges = 0;
    do {
        come_to_rest(&w);
        if (++nudges > MAX_NUDGES)
            sim_fail(&w, "the release does not end, whatever a person does");
    } while (!w.failure && !w.scenario->conclude(&w));

    int64_t r = w.failure ? sl_error_set(err, -EINVAL, "%s", w.failure) : w.effects;
    sim_controller_stop(&w);
    sim_api_done(&w.api);
    sl_arena_done(&w.arena);
    return r;
}
