#include "controller.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/planner_table.h"
#include "engine/topics.h"
#include "model/meta.h"

#define RETRY_MS 250

typedef struct task {
    const sl_planner *planner;
    const char *key, *namespace, *name, *uid;
    sl_interest interest;
    json_t *memo;
    const char *refusal;
    bool woken;
    int64_t wake_ms;
    sl_map holds; /* the keys of its asks */

    bool writing;
    size_t written;
    uint64_t planned_at;
    sl_arena arena;
    sl_pass pass;
    struct sim_controller *controller;
} task;

typedef struct ask {
    sl_ask what;
    int64_t due_ms; /* INT64_MAX when it is not in flight */
    uint64_t answered_at;
    sl_answer answer;
} ask;

typedef struct sim_controller {
    world *world;
    sl_store store;
    sl_topics topics;
    sl_map cursors; /* by table: how much of the API's log it has seen */
    sl_map tasks, asks;
    uint64_t answers;
    bool crashed; /* in mid-step; it is replaced before the next */
} controller;

static void wake(void *subscriber)
{
    ((task *)subscriber)->woken = true;
}

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    controller *self = userdata;
    world *w = self->world;
    sl_topics_publish(&self->topics, table, before, after, wake);
    for (const sl_planner *planner = sl_planners; after && !before && planner->name; planner++) {
        if (table != sl_store_find(&self->store, (sl_ref){NULL, planner->kind, SIM_NAMESPACE}))
            continue;
        const char *key = sim_text(w, "%s %s %s/%s", planner->name, planner->kind->name,
                                   after->namespace, after->name);
        if (sl_map_get(&self->tasks, key))
            continue;
        task *added = SL_NEW(&w->arena, task, 1);
        *added = (task){planner,
                        key,
                        sl_arena_strdup(&w->arena, after->namespace),
                        sl_arena_strdup(&w->arena, after->name),
                        .woken = true,
                        .controller = self};
        sl_map_put(&self->tasks, key, added);
    }
}

void sim_controller_start(world *w)
{
    controller *self = w->controller = SL_NEW(&w->arena, controller, 1);
    *self = (controller){w, .store = {.changed = on_change, .userdata = self}};
    for (const sl_planner *planner = sl_planners; planner->name; planner++)
        sl_store_table(&self->store, (sl_ref){NULL, planner->kind, SIM_NAMESPACE});
}

static void end_pass(task *self)
{
    self->writing = false;
    sl_pass_done(&self->pass);
    sl_arena_done(&self->arena);
}

static void task_done(void *pointer)
{
    task *self = pointer;
    end_pass(self);
    sl_topics_subscribe(&self->controller->topics, &self->interest, self, NULL, 0);
    sl_map_done(&self->holds, NULL);
}

void sim_controller_stop(world *w)
{
    controller *self = w->controller;
    sl_map_done(&self->tasks, task_done);
    sl_map_done(&self->asks, NULL);
    sl_map_done(&self->cursors, NULL);
    sl_topics_done(&self->topics);
    sl_store_done(&self->store);
}

static sl_reply carry_out(world *w, const sl_ask *what, const sl_pass *pass)
{
    if (what->target != SL_ASK_CLUSTER)
        return w->scenario->serve(w, what);
    return sim_api_serve(&w->api, &what->request,
                         (sim_change){.pass = pass, .by_controller = true});
}

void sim_controller_crash(world *w)
{
    sim_trace(w, "CRASH");
    SL_MAP_EACH (slot, &w->controller->asks) {
        const ask *each = slot->value;
        if (each->due_ms != INT64_MAX && sim_chance(w, 50))
            carry_out(w, &each->what, NULL);
    }
    sim_controller_stop(w);
    sim_controller_start(w);
}

/* Marks a moment at which the controller may crash, and returns whether it has. A lookup changes
 * nothing and recurs without end, so it is not among the effects that are counted. */
static bool crashes(controller *self, const sl_ask *what)
{
    world *w = self->world;
    bool chosen = !what->shared && ++w->effects == w->crash_at;
    self->crashed |= chosen || (w->unreliable && sim_chance(w, 1));
    return self->crashed;
}

static bool stepped(world *w)
{
    if (w->controller->crashed)
        sim_controller_crash(w);
    return true;
}

static void *pick_from(world *w, const sl_map *map, bool (*ready)(const world *, void *))
{
    void *picked = NULL;
    int64_t seen = 0;
    SL_MAP_EACH (slot, map)
        if (ready(w, slot->value) && sim_pick(w, ++seen) == 0)
            picked = slot->value;
    return picked;
}

/* ---- Watches. */

/* Moves the table's cursor to the next change that concerns it. */
static bool is_behind(const world *w, void *pointer)
{
    const sl_table *table = pointer;
    size_t *cursor = sl_map_get(&w->controller->cursors, table->id);
    for (; cursor && *cursor < w->api.log.count; ++*cursor) {
        const sim_change *change = &w->api.log.items[*cursor];
        if (sim_api_shows(table->scope, change->ref,
                          change->after ? change->after : change->before))
            return true;
    }
    return !cursor;
}

bool sim_controller_watch(world *w)
{
    controller *self = w->controller;
    sl_table *table = pick_from(w, &self->store.tables, is_behind);
    if (!table)
        return false;

    size_t *cursor = sl_map_get(&self->cursors, table->id);
    if (!cursor || (w->unreliable && sim_chance(w, 3))) { /* the watch has expired */
        sl_map_put(&self->cursors, table->id, cursor = SL_NEW(&w->arena, size_t, 1));
        *cursor = w->api.log.count;
        sim_api_load(&w->api, table);
        return true;
    }
    const sim_change *change = &w->api.log.items[*cursor];
    json_auto_t *object = json_deep_copy(change->after ? change->after : change->before);
    table->version = SL_MAX(table->version, sl_version(object));
    if (change->after)
        sl_table_put(table, object);
    else
        sl_table_remove(table, object);
    if (!w->unreliable || !sim_chance(w, 5)) /* else it comes again */
        ++*cursor;
    return true;
}

/* ---- Requests, plugin calls and jobs. */

static void take_in(controller *self, const sl_request *request, const sl_reply *reply)
{
    if (request->verb == SL_GET || request->dry_run || request->path || reply->code < 0)
        return;
    SL_MAP_EACH (slot, &self->store.tables) {
        sl_table *table = slot->value;
        json_auto_t *object = json_deep_copy(reply->body);
        if (request->verb == SL_DELETE && !sl_being_deleted(object))
            sl_table_deleted(table, request->ref.namespace, request->ref.name,
                             sl_json_str(request->body, "preconditions", "uid"));
        else if (sim_api_shows(table->scope, request->ref, object))
            sl_table_wrote(table, object);
    }
}

/* The effect, with all that can go wrong on the way there and back. */
static sl_reply perform(controller *self, const sl_ask *what, const sl_pass *pass)
{
    static const sl_reply refusals[] = {{-EAGAIN, "too many requests"},
                                        {-EIO, "internal error"},
                                        {-ESTALE, "the object has been modified"}};
    world *w = self->world;
    bool to_cluster = what->target == SL_ASK_CLUSTER;
    if (crashes(self, what))
        return refusals[0];
    if (w->unreliable && sim_chance(w, 3))
        return refusals[sim_pick(w, to_cluster && !what->shared ? 3 : 2)];

    sl_reply reply = carry_out(w, what, pass);
    /* When the reply to a write is lost, kube/cache.c reads the object back. */
    if (to_cluster)
        take_in(self, &what->request, &reply);
    if (!crashes(self, what) && (!w->unreliable || !sim_chance(w, 3)))
        return reply;
    sim_trace(w, "the reply is lost");
    return (sl_reply){-ETIMEDOUT, "timed out"};
}

static const char *ask_key(const task *self, sl_arena *arena, const sl_ask *what)
{
    return sl_arena_format(arena, "%s %s", what->shared ? "" : self->key, what->id);
}

static const sl_answer *answer_for(const sl_ask *what, void *userdata)
{
    task *self = userdata;
    const ask *found = sl_map_get(&self->controller->asks, ask_key(self, &self->arena, what));
    return found && found->answered_at ? &found->answer : NULL;
}

static sl_ask copy_ask(sl_arena *arena, const char *key, sl_ask what)
{
    what.id = sl_arena_strdup(arena, key);
    if (what.target == SL_ASK_CLUSTER) {
        sl_request *request = &what.request;
        request->ref = sl_ref_copy(arena, request->ref);
        request->path = sl_arena_strdup(arena, request->path);
        request->subresource = sl_arena_strdup(arena, request->subresource);
        request->query = sl_arena_json(arena, json_deep_copy(request->query));
        request->body = sl_arena_json(arena, json_deep_copy(request->body));
    } else if (what.target == SL_ASK_PLUGIN) {
        what.call = (sl_plugin_call){sl_arena_strdup(arena, what.call.plugin),
                                     sl_arena_strdup(arena, what.call.method),
                                     sl_arena_json(arena, json_deep_copy(what.call.request))};
    } else {
        what.job = (sl_job){sl_arena_strdup(arena, what.job.name),
                            .input = sl_arena_json(arena, json_deep_copy(what.job.input))};
    }
    return what;
}

/* Wakes the ask's holders if told to, and returns whether it has any. */
static bool visit_holders(controller *self, const char *key, bool wake_them)
{
    bool held = false;
    SL_MAP_EACH (slot, &self->tasks) {
        task *each = slot->value;
        bool holds = sl_map_get(&each->holds, key) != NULL;
        each->woken |= holds && wake_them;
        held |= holds;
    }
    return held;
}

static void hold_asks(task *self, const sl_ask *wanted, size_t count)
{
    controller *owner = self->controller;
    world *w = owner->world;
    sl_map old = self->holds;
    self->holds = (sl_map){0};
    for (size_t i = 0; i < count; i++) {
        const char *key = ask_key(self, &self->arena, &wanted[i]);
        ask *found = sl_map_get(&owner->asks, key);
        if (!found) {
            sl_map_put(&owner->asks, key, found = SL_NEW(&w->arena, ask, 1));
            *found = (ask){copy_ask(&w->arena, key, wanted[i]), w->now_ms + sim_pick(w, 40)};
        }
        int64_t age_ms = wanted[i].max_age_ms;
        if (age_ms && (!found->what.max_age_ms || age_ms < found->what.max_age_ms)) {
            found->what.max_age_ms = age_ms;
            found->due_ms = SL_MIN(found->due_ms, found->answer.reply.started_ms + age_ms);
        }
        self->woken |= found->answered_at > self->planned_at;
        sl_map_put(&self->holds, key, found);
    }
    SL_MAP_EACH (slot, &old)
        if (!visit_holders(owner, slot->key, false))
            sl_map_remove(&owner->asks, slot->key);
    sl_map_done(&old, NULL);
}

static bool is_due(const world *w, void *pointer)
{
    return ((const ask *)pointer)->due_ms <= w->now_ms;
}

bool sim_controller_answer(world *w)
{
    controller *self = w->controller;
    ask *due = pick_from(w, &self->asks, is_due);
    if (!due)
        return false;

    due->due_ms = INT64_MAX;
    sl_answer old = due->answer;
    sl_reply reply = perform(self, &due->what, NULL);
    due->answer =
        (sl_answer){{reply.code, reply.error, NULL, w->now_ms, 30 * SL_SECOND},
                    reply.body ? sl_arena_own(&w->arena, sl_json_dump(reply.body)) : NULL};
    if (due->what.shared && (reply.code < 0 || due->what.max_age_ms))
        due->due_ms = w->now_ms + (reply.code < 0 ? 5 * SL_SECOND : due->what.max_age_ms);
    if (!due->answered_at || old.reply.code != reply.code ||
        !sl_equal(old.body_text, due->answer.body_text)) {
        due->answered_at = ++self->answers;
        visit_holders(self, due->what.id, true);
    }
    return stepped(w);
}

/* ---- Passes. */

static void finish_pass(task *self)
{
    world *w = self->controller->world;
    hold_asks(self, self->pass.asks.items, self->pass.asks.count);
    SL_EACH (event, self->pass.events)
        sim_trace(w, "event on %s: %s: %s", self->name, event->reason, event->message);
    if (self->pass.events.count > 0 && self->pass.writes.count == 0)
        w->api.version++; /* an event is a write too, and must not go on for ever */
    self->refusal = NULL;
    self->wake_ms = self->pass.wake_ms ? SL_MAX(self->pass.wake_ms, w->now_ms + 1) : 0;
    end_pass(self);
}

static void write_next(task *self)
{
    world *w = self->controller->world;
    const sl_request *write = &self->pass.writes.items[self->written];
    sl_reply reply = perform(self->controller, &(sl_ask){.request = *write}, &self->pass);
    w->api.version++; /* even a write that changes nothing breaks the silence */

    if (reply.code < 0 && (reply.code != -ENOENT || write->verb != SL_DELETE)) {
        sim_trace(w, "a write to %s fails: %s", sl_ref_text(&w->arena, write->ref), reply.error);
        if (reply.code != -ESTALE && reply.code != -EEXIST && reply.code != -ENOENT)
            self->refusal = reply.error;
        self->wake_ms = w->now_ms + RETRY_MS;
        end_pass(self);
        return;
    }
    sl_pass_wrote(&self->pass, self->written, reply.body);
    if (++self->written == self->pass.writes.count)
        finish_pass(self);
}

static void plan(task *self)
{
    controller *owner = self->controller;
    world *w = owner->world;
    sl_pass *pass = &self->pass;
    *pass = (sl_pass){.arena = &self->arena,
                      .settings = &w->settings,
                      .now_ms = w->now_ms,
                      .store = &owner->store,
                      .answer = answer_for,
                      .userdata = self};
    self->woken = false;
    self->wake_ms = 0;
    self->written = 0;
    self->planned_at = owner->answers;

    pass->self = sl_get(pass, (sl_ref){NULL, self->planner->kind, self->namespace, self->name});
    const char *uid = pass->self ? pass->self->uid : NULL;
    if (!pass->missing && !sl_equal(self->uid, uid)) {
        hold_asks(self, NULL, 0);
        self->uid = sl_arena_strdup(&w->arena, uid);
        self->memo = sl_arena_json(&w->arena, json_object());
    }
    pass->memo = self->memo;
    pass->refusal = self->refusal;
    if (pass->self)
        self->planner->plan(pass);
    sl_topics_subscribe(&owner->topics, &self->interest, self, pass->topics.items,
                        pass->topics.count);

    self->writing = true;
    if (pass->missing)
        end_pass(self);
    else if (pass->writes.count == 0)
        finish_pass(self);
}

static bool has_work(const world *w, void *pointer)
{
    const task *self = pointer;
    return self->writing || self->woken || (self->wake_ms && self->wake_ms <= w->now_ms);
}

bool sim_controller_work(world *w)
{
    task *next = pick_from(w, &w->controller->tasks, has_work);
    if (!next)
        return false;
    if (next->writing)
        write_next(next);
    else
        plan(next);
    return stepped(w);
}

int64_t sim_controller_next_ms(const world *w)
{
    int64_t next_ms = INT64_MAX;
    SL_MAP_EACH (slot, &w->controller->tasks) {
        const task *each = slot->value;
        if (each->wake_ms)
            next_ms = SL_MIN(next_ms, each->wake_ms);
    }
    SL_MAP_EACH (slot, &w->controller->asks) {
        const ask *each = slot->value;
        next_ms = SL_MIN(next_ms, each->due_ms);
    }
    return next_ms;
}
