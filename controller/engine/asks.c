#include "engine/asks.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "io/handle.h"
#include "model/meta.h"

#define FIRST_RETRY_MS SL_SECOND
#define LONGEST_RETRY_MS SL_MINUTE
#define SECOND_LOOK_MS SL_SECOND

/* What a refresh still calls for. It takes two looks, because the CNCF registry announces a tag
 * before it has stored it. */
typedef enum owed {
    OWED_NOTHING,
    OWED_SECOND_LOOK,
    OWED_FIRST_LOOK
} owed;

typedef struct ask {
    uv_timer_t repeat;
    sl_asks *asks;
    char *key;
    LIST_HEAD(, sl_hold) holds;

    /* Only a lookup keeps what it asks. It is kept as text, a tenth of the size of a tree. */
    sl_ask what;
    char *payload;
    sl_arena arena;

    void *flight; /* the handle of the target, while it is under way */
    owed owed;
    int64_t failures;

    uint64_t answered_at; /* 0 until it is */
    int64_t landed_ms;
    sl_answer answer;
    char *error, *body;
} ask;

struct sl_hold {
    ask *ask;
    void *holder;
    int64_t max_age_ms;
    LIST_ENTRY(sl_hold) link;
};

static void on_reply(const sl_reply *reply, void *userdata);

static char *key_of(const void *holder, const sl_ask *what)
{
    return sl_format("%p %s", what->shared ? NULL : holder, what->id);
}

static void send_ask(ask *self, const sl_ask *what)
{
    sl_asks *asks = self->asks;
    if (what->target == SL_ASK_CLUSTER)
        self->flight = sl_cache_send(asks->cache, SL_LANE_ASKS, &what->request, on_reply, self);
    else if (what->target == SL_ASK_PLUGIN)
        self->flight = sl_plugins_start(asks->plugins, &what->call, on_reply, self);
    else
        self->flight = sl_jobs_start(asks->jobs, &what->job, on_reply, self);
}

static void cancel_flight(ask *self)
{
    if (self->what.target == SL_ASK_CLUSTER)
        sl_sending_cancel(self->flight);
    else if (self->what.target == SL_ASK_PLUGIN)
        sl_plugins_cancel(self->flight);
    else
        sl_job_cancel(self->flight);
}

static json_t **payload_of(sl_ask *what)
{
    return what->target == SL_ASK_JOB ? &what->job.input : &what->request.body;
}

static void keep_lookup(ask *self, sl_ask what)
{
    sl_arena *arena = &self->arena;
    json_t **payload = payload_of(&what);
    self->payload = *payload ? sl_json_dump(*payload) : NULL;
    *payload = NULL;
    what.id = self->key;

    if (what.target == SL_ASK_JOB) {
        what.job.name = sl_arena_strdup(arena, what.job.name);
        what.job.host = sl_arena_strdup(arena, what.job.host);
        what.job.topic = sl_arena_strdup(arena, what.job.topic);
    } else {
        sl_request *request = &what.request;
        request->ref = sl_ref_copy(arena, request->ref);
        request->subresource = sl_arena_strdup(arena, request->subresource);
        request->path = sl_arena_strdup(arena, request->path);
        request->manager = sl_arena_strdup(arena, request->manager);
        request->query = sl_arena_json(arena, json_deep_copy(request->query));
    }
    self->what = what;
}

static void repeat_lookup(uv_timer_t *timer)
{
    ask *self = timer->data;
    sl_ask what = self->what;
    json_auto_t *payload = sl_json_load_stored(self->payload);
    *payload_of(&what) = payload;
    self->owed = self->owed == OWED_FIRST_LOOK ? OWED_SECOND_LOOK : OWED_NOTHING;
    send_ask(self, &what);
}

static void schedule_lookup(ask *self)
{
    int64_t wait_ms = self->what.max_age_ms;
    if (self->failures > 0) {
        int64_t longest = wait_ms ? SL_MIN(wait_ms, LONGEST_RETRY_MS) : LONGEST_RETRY_MS;
        wait_ms = sl_backoff_ms(self->failures, FIRST_RETRY_MS, longest);
    }
    if (self->owed == OWED_SECOND_LOOK)
        wait_ms = wait_ms ? SL_MIN(wait_ms, SECOND_LOOK_MS) : SECOND_LOOK_MS;
    bool at_once = self->owed == OWED_FIRST_LOOK;
    if (self->flight || (!wait_ms && !at_once))
        return;
    sl_timer_in(&self->repeat, repeat_lookup,
                at_once ? 0 : self->landed_ms + wait_ms - sl_monotonic_ms());
}

/* A list carries the whole cluster's version, with which no answer would be the same as the last.
 */
static char *body_text(const ask *self, const sl_reply *reply)
{
    if (reply->code < 0 || !reply->body)
        return NULL;
    if (self->what.target != SL_ASK_CLUSTER || sl_name(reply->body))
        return sl_json_dump(reply->body);
    json_auto_t *list = json_deep_copy(reply->body);
    json_object_del(sl_json_at(list, "metadata"), "resourceVersion");
    return sl_json_dump(list);
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    ask *self = userdata;
    SL_AUTO_FREE char *body = body_text(self, reply);
    bool same = self->answered_at && reply->code == self->answer.reply.code &&
                sl_equal(reply->error, self->error) && sl_equal(body, self->body);

    self->flight = NULL;
    self->landed_ms = sl_monotonic_ms();
    self->failures = reply->code < 0 ? self->failures + 1 : 0;
    sl_replace(&self->error, reply->error);
    sl_replace(&self->body, body);
    self->answer = (sl_answer){*reply, self->body};
    self->answer.reply.error = self->error;
    self->answer.reply.body = NULL;
    if (self->what.shared)
        schedule_lookup(self);
    if (same)
        return;

    self->answered_at = ++self->asks->answers;
    const struct sl_hold *hold;
    LIST_FOREACH (hold, &self->holds, link)
        self->asks->wake(hold->holder);
}

static ask *ask_start(sl_asks *asks, const char *key, const sl_ask *what)
{
    ask *self = sl_alloc(sizeof *self);
    sl_timer_init(asks->loop, &self->repeat, self);
    self->asks = asks;
    self->key = sl_strdup(key);
    self->what.target = what->target;
    if (what->shared)
        keep_lookup(self, *what);
    sl_map_put(&asks->by_id, key, self);
    send_ask(self, what);
    return self;
}

static void ask_end(ask *self)
{
    if (self->flight)
        cancel_flight(self);
    sl_map_remove(&self->asks->by_id, self->key);
    sl_arena_done(&self->arena);
    free(self->key);
    free(self->payload);
    free(self->error);
    free(self->body);
    sl_handle_free(&self->repeat);
}

/* The most demanding of the holders sets a lookup's pace. */
static void tighten_age(ask *self, int64_t max_age_ms)
{
    if (!max_age_ms || (self->what.max_age_ms && self->what.max_age_ms <= max_age_ms))
        return;
    self->what.max_age_ms = max_age_ms;
    schedule_lookup(self);
}

/* A holder that was in a hurry has gone. Most often the first one that is left wants the same. */
static void relax_age(ask *self)
{
    int64_t least_ms = 0;
    const struct sl_hold *hold;
    LIST_FOREACH (hold, &self->holds, link) {
        if (hold->max_age_ms == self->what.max_age_ms)
            return;
        if (hold->max_age_ms && (!least_ms || hold->max_age_ms < least_ms))
            least_ms = hold->max_age_ms;
    }
    self->what.max_age_ms = least_ms;
    uv_timer_stop(&self->repeat);
    schedule_lookup(self);
}

void sl_asks_hold(sl_asks *asks, sl_holds *holds, void *holder, const sl_ask *wanted, size_t count,
                  uint64_t planned_at)
{
    sl_holds old = *holds;
    *holds = (sl_holds){count ? sl_alloc(count * sizeof *holds->items) : NULL, count};

    for (size_t i = 0; i < count; i++) {
        SL_AUTO_FREE char *key = key_of(holder, &wanted[i]);
        ask *found = sl_map_get(&asks->by_id, key);
        if (!found)
            found = ask_start(asks, key, &wanted[i]);
        holds->items[i] = (struct sl_hold){found, holder, wanted[i].max_age_ms};
        LIST_INSERT_HEAD(&found->holds, &holds->items[i], link);
        tighten_age(found, wanted[i].max_age_ms);
        if (found->answered_at > planned_at)
            asks->wake(holder);
    }
    SL_EACH (hold, old) {
        LIST_REMOVE(hold, link);
        if (LIST_EMPTY(&hold->ask->holds))
            ask_end(hold->ask);
        else
            relax_age(hold->ask);
    }
    free(old.items);
}

const sl_answer *sl_asks_answer(const sl_asks *asks, const void *holder, const sl_ask *what)
{
    SL_AUTO_FREE char *key = key_of(holder, what);
    const ask *found = sl_map_get(&asks->by_id, key);
    return found && found->answered_at ? &found->answer : NULL;
}

size_t sl_asks_refresh(sl_asks *asks, const char *topic)
{
    size_t count = 0;
    SL_MAP_EACH (slot, &asks->by_id) {
        ask *each = slot->value;
        const sl_ask *what = &each->what;
        if (what->target != SL_ASK_JOB || !what->job.topic || !sl_equal(what->job.topic, topic))
            continue;
        each->owed = OWED_FIRST_LOOK;
        schedule_lookup(each);
        count++;
    }
    return count;
}

void sl_asks_done(sl_asks *asks)
{
    sl_map_done(&asks->by_id, NULL);
}
