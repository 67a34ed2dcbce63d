#include "engine/async_calls.h"

#include <sys/queue.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "io/handle.h"

#define FIRST_RETRY_MS SL_SECOND
#define LONGEST_RETRY_MS SL_MINUTE
#define OVER_LIMIT_RETRY_MS (30 * SL_MINUTE)
#define REFRESH_AGAIN_MS SL_SECOND

/* How far a refresh has come. A refresh repeats a lookup twice, because the CNCF registry
 * announces a tag before it has stored the tag. */
typedef enum refresh_state {
    REFRESH_DONE,
    REFRESH_AGAIN,
    REFRESH_NOW
} refresh_state;

typedef struct async_call {
    uv_timer_t repeat;
    sl_async_calls *calls;
    char *key;
    LIST_HEAD(, sl_call_ref) refs;

    /* Only a lookup keeps its request. It is kept as text, which takes a tenth of the memory of
     * parsed JSON. */
    sl_async_call what;
    char *payload;
    sl_arena arena;

    void *in_flight;    /* the handle of the target, while it is under way */
    bool in_background; /* it was sent as a background call */
    refresh_state refresh_state;
    int64_t failures;

    uint64_t answered_at; /* 0 until it is answered */
    int64_t landed_ms;
    sl_answer answer;
    char *error, *body;
    sl_answer last_good; /* while a lookup fails */
    char *last_good_body;
} async_call;

struct sl_call_ref {
    async_call *async_call;
    void *holder;
    int64_t max_age_ms;
    bool urgent, background;
    sl_call_refs *among;
    LIST_ENTRY(sl_call_ref) link;
};

static void on_reply(const sl_reply *reply, void *userdata);

static char *key_of(const void *holder, const sl_async_call *what)
{
    return sl_format("%p %s", what->shared ? NULL : holder, what->id);
}

static sl_job_run *start_job(async_call *self, const sl_async_call *what)
{
    sl_job job = what->job;
    job.background = what->background;
    return sl_jobs_start(self->calls->jobs, &job, on_reply, self);
}

static void send_call(async_call *self, const sl_async_call *what)
{
    sl_async_calls *calls = self->calls;
    self->in_background = what->background;
    if (what->target == SL_CALL_CLUSTER)
        self->in_flight =
            sl_cache_send(calls->cache, what->background ? SL_LANE_BACKGROUND : SL_LANE_CALLS,
                          &what->request, on_reply, self);
    else if (what->target == SL_CALL_PLUGIN)
        self->in_flight = sl_plugins_start(calls->plugins, &what->plugin_call, on_reply, self);
    else
        self->in_flight = start_job(self, what);
}

static void cancel_in_flight(async_call *self)
{
    if (self->what.target == SL_CALL_CLUSTER)
        sl_sending_cancel(self->in_flight);
    else if (self->what.target == SL_CALL_PLUGIN)
        sl_plugins_cancel(self->in_flight);
    else
        sl_job_cancel(self->in_flight);
}

static json_t **payload_of(sl_async_call *what)
{
    if (what->target == SL_CALL_PLUGIN)
        return &what->plugin_call.request;
    return what->target == SL_CALL_JOB ? &what->job.input : &what->request.body;
}

static void keep_lookup(async_call *self, sl_async_call what)
{
    sl_arena *arena = &self->arena;
    json_t **payload = payload_of(&what);
    self->payload = *payload ? sl_json_dump(*payload) : NULL;
    *payload = NULL;
    what.id = self->key;

    if (what.target == SL_CALL_JOB) {
        what.job.urgent = false;
        what.job.name = sl_arena_strdup(arena, what.job.name);
        what.job.host = sl_arena_strdup(arena, what.job.host);
        what.job.topic = sl_arena_strdup(arena, what.job.topic);
    } else if (what.target == SL_CALL_PLUGIN) {
        sl_plugin_call *call = &what.plugin_call;
        call->plugin = sl_arena_strdup(arena, call->plugin);
        call->method = sl_arena_strdup(arena, call->method);
        call->service = sl_arena_strdup(arena, call->service);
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

static void hurry_if_wanted(const async_call *self)
{
    const struct sl_call_ref *ref;
    LIST_FOREACH (ref, &self->refs, link)
        if (ref->urgent)
            sl_job_hurry(self->in_flight);
}

static bool only_background_waits(const async_call *self)
{
    const struct sl_call_ref *ref;
    LIST_FOREACH (ref, &self->refs, link)
        if (!ref->background)
            return false;
    return true;
}

static void repeat_lookup(uv_timer_t *timer)
{
    async_call *self = timer->data;
    sl_async_call what = self->what;
    json_auto_t *payload = sl_json_load_stored(self->payload);
    *payload_of(&what) = payload;
    what.background = only_background_waits(self);
    self->refresh_state = self->refresh_state == REFRESH_NOW ? REFRESH_AGAIN : REFRESH_DONE;
    send_call(self, &what);
    hurry_if_wanted(self);
}

/* Such a job is costly, and will most likely end the same way. An answer that is too large may
 * shrink, unless the lookup is one that never grows stale. */
static bool went_over_limit(const async_call *self)
{
    int code = self->answer.reply.code;
    return self->what.target == SL_CALL_JOB && (code == -SL_EMEMORYLIMIT || code == -SL_ECPULIMIT ||
                                                (code == -E2BIG && !self->what.max_age_ms));
}

static void schedule_lookup(async_call *self)
{
    int64_t wait_ms = self->what.max_age_ms;
    if (went_over_limit(self)) {
        wait_ms = OVER_LIMIT_RETRY_MS;
    } else if (self->failures > 0) {
        int64_t longest = wait_ms ? SL_MIN(wait_ms, LONGEST_RETRY_MS) : LONGEST_RETRY_MS;
        wait_ms = sl_backoff_ms(self->failures, FIRST_RETRY_MS, longest);
    }
    if (self->refresh_state == REFRESH_AGAIN)
        wait_ms = wait_ms ? SL_MIN(wait_ms, REFRESH_AGAIN_MS) : REFRESH_AGAIN_MS;
    bool at_once = self->refresh_state == REFRESH_NOW;
    if (self->in_flight || (!wait_ms && !at_once))
        return;
    sl_timer_in(&self->repeat, repeat_lookup,
                at_once ? 0 : self->landed_ms + wait_ms - sl_monotonic_ms());
}

/* A list's resourceVersion is the whole cluster's, and would make every answer differ from the
 * last. It is removed. */
static char *body_text(const async_call *self, const sl_reply *reply)
{
    if (reply->code < 0 || !reply->body)
        return NULL;
    if (self->what.target != SL_CALL_CLUSTER || sl_name(reply->body))
        return sl_json_dump(reply->body);
    json_auto_t *list = json_deep_copy(reply->body);
    json_object_del(sl_json_at(list, "metadata"), "resourceVersion");
    return sl_json_dump(list);
}

/* Call it before the answer is replaced. Returns the last good answer, or NULL. */
static const sl_answer *keep_last_good(async_call *self, const sl_reply *reply)
{
    if (reply->code == 0 || !self->what.shared) {
        sl_replace(&self->last_good_body, NULL);
        return NULL;
    }
    if (!self->answered_at || self->answer.reply.code < 0)
        return self->answer.last_good;
    self->last_good = self->answer;
    self->last_good_body = SL_TAKE(self->body);
    return &self->last_good;
}

static bool is_request(const async_call *self)
{
    return self->what.target == SL_CALL_CLUSTER && !self->what.shared;
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    async_call *self = userdata;
    SL_AUTO_FREE char *body = body_text(self, reply);
    bool same = self->answered_at && reply->code == self->answer.reply.code &&
                sl_equal(reply->error, self->error) && sl_equal(body, self->body);

    self->in_flight = NULL;
    self->landed_ms = sl_monotonic_ms();
    self->failures = reply->code < 0 ? self->failures + 1 : 0;
    const sl_answer *last_good = keep_last_good(self, reply);
    sl_replace(&self->error, reply->error);
    sl_replace(&self->body, body);
    self->answer = (sl_answer){*reply, self->body, last_good};
    self->answer.reply.error = self->error;
    self->answer.reply.body = NULL;
    self->answer.reply.answered_ms = sl_now_ms();
    if (self->what.shared)
        schedule_lookup(self);
    if (same)
        return;

    self->answered_at = ++self->calls->answers;
    const struct sl_call_ref *ref;
    LIST_FOREACH (ref, &self->refs, link)
        self->calls->wake(ref->holder, is_request(self) && --ref->among->unanswered > 0);
}

static async_call *call_start(sl_async_calls *calls, const char *key, const sl_async_call *what)
{
    async_call *self = sl_alloc(sizeof *self);
    sl_timer_init(calls->loop, &self->repeat, self);
    self->calls = calls;
    self->key = sl_strdup(key);
    self->what.target = what->target;
    if (what->shared)
        keep_lookup(self, *what);
    sl_map_put(&calls->by_id, key, self);
    send_call(self, what);
    return self;
}

static void call_end(async_call *self)
{
    if (self->in_flight)
        cancel_in_flight(self);
    sl_map_remove(&self->calls->by_id, self->key);
    sl_arena_done(&self->arena);
    free(self->key);
    free(self->payload);
    free(self->error);
    free(self->body);
    free(self->last_good_body);
    sl_handle_free(&self->repeat);
}

/* A lookup is refreshed at the shortest maximum age of any of its holders. */
static void tighten_age(async_call *self, int64_t max_age_ms)
{
    if (!max_age_ms || (self->what.max_age_ms && self->what.max_age_ms <= max_age_ms))
        return;
    self->what.max_age_ms = max_age_ms;
    schedule_lookup(self);
}

/* Finds the shortest maximum age again after a holder has gone. Usually the first remaining
 * holder has the same one. */
static void relax_age(async_call *self)
{
    int64_t least_ms = 0;
    const struct sl_call_ref *ref;
    LIST_FOREACH (ref, &self->refs, link) {
        if (ref->max_age_ms == self->what.max_age_ms)
            return;
        if (ref->max_age_ms && (!least_ms || ref->max_age_ms < least_ms))
            least_ms = ref->max_age_ms;
    }
    self->what.max_age_ms = least_ms;
    uv_timer_stop(&self->repeat);
    schedule_lookup(self);
}

void sl_async_calls_replace(sl_async_calls *calls, sl_call_refs *refs, void *holder,
                            const sl_async_call *wanted, size_t count, uint64_t planned_at)
{
    sl_call_refs old = *refs;
    *refs = (sl_call_refs){count ? sl_alloc(count * sizeof *refs->items) : NULL, count};
    bool news = false, only_requests = true;

    for (size_t i = 0; i < count; i++) {
        SL_AUTO_FREE char *key = key_of(holder, &wanted[i]);
        async_call *found = sl_map_get(&calls->by_id, key);
        if (!found)
            found = call_start(calls, key, &wanted[i]);
        bool urgent = wanted[i].target == SL_CALL_JOB && wanted[i].job.urgent;
        bool background = wanted[i].background;
        /* A release must not wait in the background's queue. */
        if (found->in_flight && found->in_background && !background) {
            cancel_in_flight(found);
            send_call(found, &wanted[i]);
        }
        if (urgent && found->in_flight)
            sl_job_hurry(found->in_flight);
        refs->items[i] =
            (struct sl_call_ref){found, holder, wanted[i].max_age_ms, urgent, background, refs};
        refs->unanswered += is_request(found) && !found->answered_at;
        LIST_INSERT_HEAD(&found->refs, &refs->items[i], link);
        tighten_age(found, wanted[i].max_age_ms);
        news |= found->answered_at > planned_at;
        only_requests &= found->answered_at <= planned_at || is_request(found);
    }
    if (news)
        calls->wake(holder, only_requests && refs->unanswered > 0);
    SL_EACH (ref, old) {
        LIST_REMOVE(ref, link);
        if (LIST_EMPTY(&ref->async_call->refs))
            call_end(ref->async_call);
        else
            relax_age(ref->async_call);
    }
    free(old.items);
}

const sl_answer *sl_async_calls_answer(const sl_async_calls *calls, const void *holder,
                                       const sl_async_call *what)
{
    SL_AUTO_FREE char *key = key_of(holder, what);
    const async_call *found = sl_map_get(&calls->by_id, key);
    return found && found->answered_at ? &found->answer : NULL;
}

size_t sl_async_calls_refresh(sl_async_calls *calls, const char *topic)
{
    size_t count = 0;
    SL_MAP_EACH (slot, &calls->by_id) {
        async_call *each = slot->value;
        const sl_async_call *what = &each->what;
        if (what->target != SL_CALL_JOB || !what->job.topic || !sl_equal(what->job.topic, topic))
            continue;
        each->refresh_state = REFRESH_NOW;
        schedule_lookup(each);
        count++;
    }
    return count;
}

void sl_async_calls_done(sl_async_calls *calls)
{
    sl_map_done(&calls->by_id, NULL);
}
