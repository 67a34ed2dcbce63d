#include "controller.h"

#include "base/clock.h"
#include "domain/repository.h"
#include "engine/engine.h"
#include "fakes/fakes.h"
#include "pods.h"

typedef struct sim_controller {
    uv_loop_t loop;
    sl_engine *engine; /* NULL while it is down */
} sim_controller;

static void start(void *w)
{
    sim_controller_start(w);
}

static void restart_after(world *w, int64_t ms)
{
    sim_controller_stop(w);
    w->down_ms = w->now_ms;
    w->up_ms = w->now_ms + ms;
    sim_after(w, ms, start, w);
}

void sim_outage(world *w)
{
    if (!w->controller->engine)
        return;
    sim_note(w, SIM_OUTAGE);
    restart_after(w, 5 * SL_SECOND + sim_pick(w, 40 * SL_SECOND));
    if (sim_chance(w, 25))
        sim_pods_fail(w, SL_MINUTE);
}

static void restart(world *w)
{
    if (w->faults.active && sim_chance(w, 15))
        sim_outage(w);
    else
        restart_after(w, sim_pick(w, 3 * SL_SECOND));
}

static void on_failed(const char *problem, void *userdata)
{
    world *w = userdata;
    sim_trace(w, "the controller exits: %s", problem);
    restart(w);
}

void sim_controller_start(world *w)
{
    static const char *planners[] = {"chart", "appset", "application", "rollout", "analysis"};
    static const sl_kube_config cluster = {.server = SIM_HOME_SERVER};

    sim_controller *self = w->controller = SL_NEW(&w->arena, sim_controller, 1);
    sim_loop_init(w, &self->loop);
    sim_network_open(w);
    sl_engine_options options = {
        &cluster, w->settings, {planners, SL_COUNT(planners)}, .failed = on_failed, .userdata = w};
    sl_error err;
    if (sl_engine_new(&self->loop, &options, &self->engine, &err) < 0)
        sim_fail(w, "the controller does not start: %s", err.text);
}

/* With the network cut first, nothing that the engine does on its way out reaches anyone. */
void sim_controller_stop(world *w)
{
    sim_cancel(w, w);
    if (!w->controller->engine)
        return;
    sim_network_cut(w);
    sl_engine_close(SL_TAKE(w->controller->engine));
}

bool sim_crashes(world *w, sim_fault moment)
{
    if (!sim_strikes(w, moment))
        return false;
    restart(w);
    return true;
}

void sim_webhook(world *w, const char *path)
{
    if (w->controller->engine)
        sl_engine_refresh(w->controller->engine, sl_repository_topic(&w->arena, path));
}
