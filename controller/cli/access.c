#include "cli/access.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

#define FRESH_MS (10 * SL_SECOND)
#define FORGET_AFTER_MS (10 * SL_MINUTE)
#define SETTLE_MS SL_SECOND
#define SETTLE_STEP_MS 5

struct sl_access {
    sl_session *session;
    sl_map reviews; /* by their attributes */
};

typedef struct review {
    sl_sending *sending; /* in flight */
    int64_t asked_ms;
    bool answered, allowed;
} review;

sl_access *sl_access_new(sl_session *session)
{
    sl_access *access = sl_alloc(sizeof *access);
    access->session = session;
    return access;
}

static void review_free(void *value)
{
    review *self = value;
    if (self->sending)
        sl_sending_cancel(self->sending);
    free(self);
}

void sl_access_free(sl_access **pointer)
{
    SL_AUTO_FREE sl_access *access = SL_TAKE(*pointer);
    if (access)
        sl_map_done(&access->reviews, review_free);
}

static json_t *attributes_of(sl_arena *arena, const sl_request *write)
{
    static const char *const verbs[] = {
        [SL_GET] = "get",          [SL_CREATE] = "create", [SL_REPLACE] = "update",
        [SL_MERGE] = "patch",      [SL_APPLY] = "patch",   [SL_DELETE] = "delete",
        [SL_JSON_PATCH] = "patch",
    };
    const sl_kind *kind = write->ref.kind;
    const char *slash = strchr(kind->api_version, '/');
    bool named = write->verb != SL_CREATE || write->subresource;
    return sl_arena_pack(arena, "{s:s, s:s%, s:s, s:s*, s:s*, s:s*}", "verb", verbs[write->verb],
                         "group", kind->api_version,
                         slash ? (size_t)(slash - kind->api_version) : 0, "resource", kind->plural,
                         "subresource", write->subresource, "namespace", write->ref.namespace,
                         "name", named ? write->ref.name : NULL);
}

static void on_reviewed(const sl_reply *reply, void *userdata)
{
    review *self = userdata;
    self->sending = NULL;
    if (reply->code == 0)
        self->allowed = sl_json_bool(reply->body, "status", "allowed");
    else if (!self->answered)
        self->allowed = true;
    self->answered = true;
}

static void ask(sl_access *access, sl_arena *arena, review *self, json_t *attributes)
{
    sl_request request = {
        SL_CREATE, .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        .body = sl_arena_pack(arena, "{s:s, s:s, s:{s:O}}", "apiVersion", "authorization.k8s.io/v1",
                              "kind", "SelfSubjectAccessReview", "spec", "resourceAttributes",
                              attributes)};
    self->asked_ms = sl_monotonic_ms();
    self->sending = sl_cache_send(sl_session_cache(access->session), SL_LANE_CALLS, &request,
                                  on_reviewed, self);
}

static void forget_unused(sl_access *access)
{
    SL_MAP_EACH (entry, &access->reviews)
        if (sl_monotonic_ms() - ((review *)entry->value)->asked_ms > FORGET_AFTER_MS)
            review_free(sl_map_remove(&access->reviews, entry->key));
}

int sl_access_check(sl_access *access, const sl_request *write, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    json_t *attributes = attributes_of(&arena, write);
    SL_AUTO_FREE char *key = sl_json_dump(attributes);
    review *self = sl_map_get(&access->reviews, key);
    if (!self) {
        forget_unused(access);
        self = sl_alloc(sizeof *self);
        sl_map_put(&access->reviews, key, self);
    }
    if (!self->sending && (!self->answered || sl_monotonic_ms() - self->asked_ms >= FRESH_MS))
        ask(access, &arena, self, attributes);

    if (!self->answered)
        return sl_error_set(err, -EINPROGRESS, "the API server has yet to say whether you may");
    if (!self->allowed)
        return sl_error_set(err, -EACCES, "you may not %s %s%s%s in %s",
                            sl_json_str(attributes, "verb"), write->ref.kind->plural,
                            write->subresource ? "/" : "", sl_or(write->subresource, ""),
                            sl_or(write->ref.namespace, "the cluster"));
    return 0;
}

static bool is_waiting(const sl_access *access)
{
    SL_MAP_EACH (entry, &access->reviews)
        if (!((const review *)entry->value)->answered)
            return true;
    return false;
}

bool sl_access_settle(sl_access *access)
{
    bool waited = is_waiting(access);
    for (int64_t ms = 0; ms < SETTLE_MS && is_waiting(access); ms += SETTLE_STEP_MS)
        sl_session_idle(access->session, SETTLE_STEP_MS);
    return waited;
}
