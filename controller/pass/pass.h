/* pass.h: one pass (a reconcile) of a planner over one object: what it may read, and what it
 * decides.
 *
 * A planner is a function of its pass and nothing else. It reads related objects, then lists
 * writes, async calls, events and a time to wake. The engine carries these out in this order:
 *
 *     1. the required writes, one after another; the first failure drops all that follows
 *     2. the async calls and the events
 *     3. the independent writes, going on past a failure
 *
 * It plans again when an object that was read changes, a call is answered, or the time comes.
 *
 * Everything returned here lives in the pass's arena, and everything passed in must live as long.
 */
#pragma once

#include "base/map.h"
#include "pass/effect.h"
#include "pass/memo.h"
#include "pass/settings.h"
#include "pass/store.h"

typedef struct sl_object {
    sl_ref ref;
    const char *uid;
    uint64_t version;
    json_t *json; /* this pass's own copy. Leave it as it is: writes are compared with it. */
    const char *text;
} sl_object;

typedef SL_LIST(sl_object) sl_objects;

/* A finished call, as whoever drives the planner keeps it. */
typedef struct sl_answer {
    sl_reply reply; /* its body and last_good are NULL */
    const char *body_text;
    const struct sl_answer *last_good; /* of a lookup that failed, or NULL */
} sl_answer;

typedef const sl_answer *sl_answer_fn(const sl_async_call *async_call, void *userdata);
typedef sl_plugin_policy sl_plugin_policy_fn(sl_arena *arena, const char *service,
                                             const char *plugin, const char *namespace,
                                             void *userdata);

/* Why the server refused writes, each as "cannot update ReplicaSet shop/cart-1: ...". */
typedef struct sl_refusals {
    sl_map by_object; /* by sl_ref_text(); it owns the texts */
    const char *first;
} sl_refusals;

typedef struct sl_pass {
    sl_arena *arena;
    const sl_settings *settings;
    int64_t now_ms;
    const sl_object *self;
    sl_memo *memo; /* see memo.h */
    /* Since when this controller has led, and followed its cluster without a break. A status that
     * was written earlier may have missed what happened while no controller was looking. */
    int64_t watching_since_ms;
    /* Why the server refused the last pass's first refused write, or NULL. A conflict is no
     * refusal. The engine logs it, records an event and backs off. A planner should show it as
     * well. */
    const char *refusal;

    /* The rest is for whoever drives the planner. */
    sl_store *store;
    const sl_refusals *refusals; /* optional */
    sl_answer_fn *answer;
    sl_plugin_policy_fn *plugin_policy; /* optional */
    void *userdata;
    sl_map replies;
    const sl_table *missing;  /* a table that was read but is not READY: the pass is void */
    int64_t loading_limit_ms; /* if it is still to come, a void pass is repeated then */
    SL_LIST(sl_table *) tables;
    SL_LIST(uint64_t) topics;
    SL_LIST(sl_request) writes;
    SL_LIST(sl_async_call) calls;
    SL_LIST(sl_event) events;
    int64_t wake_ms;
    bool urgent;
    const char *lookups_owner;
    size_t group; /* of the writes that are listed next */
} sl_pass;

typedef void sl_planner_fn(sl_pass *pass);

#define sl_sprintf(pass, ...) sl_arena_format((pass)->arena, __VA_ARGS__)
#define sl_pack(pass, ...) sl_arena_pack((pass)->arena, __VA_ARGS__)
#define sl_keep(pass, value) sl_arena_json((pass)->arena, value)

/* ---- Reading the cache.
 *
 * A read subscribes the object to what was read, and the first read of a kind starts its watch. If
 * the kind is not loaded, the read finds nothing and the whole pass is void: none of its effects
 * happen, and it is repeated once the kind is there. So "not found" can always be trusted. */

/* The object of that kind and name in self's own cluster and namespace. */
sl_ref sl_ref_in_namespace(const sl_pass *pass, const sl_kind *kind, const char *name);
/* The same in the home namespace. */
sl_ref sl_ref_in_controller_namespace(const sl_pass *pass, const sl_kind *kind, const char *name);

const sl_object *sl_get(sl_pass *pass, sl_ref ref);
/* All in ref's namespace, or in the cluster if it has none, by namespace and name. */
sl_objects sl_list(sl_pass *pass, sl_ref ref);
/* Those that `owner` controls, by name. */
sl_objects sl_owned(sl_pass *pass, const sl_object *owner, const sl_kind *kind);

/* For long lists: the same with `json` left NULL until sl_parsed() is called. With the memo, a
 * planner can then skip the objects whose version it has seen. */
sl_objects sl_list_unparsed(sl_pass *pass, sl_ref ref);
sl_objects sl_owned_unparsed(sl_pass *pass, const sl_object *owner, const sl_kind *kind);
json_t *sl_parsed(sl_pass *pass, sl_object *object);
/* A hash, never 0, that changes whenever one of the objects does, or one is added or removed. */
uint64_t sl_objects_version(sl_objects objects);

/* Why ref's kind cannot be watched, or NULL. Check it before reading a kind that may be forbidden
 * or in a cluster that may be down, to report that instead of waiting in silence. */
const char *sl_unwatchable(sl_pass *pass, sl_ref ref);
/* Whether that is because the controller may not list it. */
bool sl_is_denied(sl_pass *pass, sl_ref ref);
/* From that time on, sl_unwatchable() also reports a kind that is still loading, as one does for as
 * long as the server throttles its list. It holds for this pass only. */
void sl_limit_loading(sl_pass *pass, int64_t until_ms);
/* Whether ref's kind can be read without voiding the pass, for work that can be put off. The object
 * is planned again when that changes. */
bool sl_is_loaded(sl_pass *pass, sl_ref ref);

/* The `data` of a ConfigMap in the home namespace, or NULL. */
json_t *sl_config_map_data(sl_pass *pass, const char *name);
/* A key of the controller's ConfigMap, or NULL. */
const char *sl_config(sl_pass *pass, const char *key);
/* What the last good entry of a plugin says, for objects in self's namespace. */
sl_plugin_policy sl_plugin_policy_of(sl_pass *pass, const char *service, const char *plugin);

/* ---- Writes.
 *
 * A write is required until the planner calls sl_begin_independent_writes(). Nothing else happens
 * unless every required write succeeds, so they are for recording intent: the status, and what the
 * status refers to. The next pass sees all that succeeded. A second write to the same object builds
 * on the first. */

/* The writes that follow, up to the next call of this, are one independent group. They go in order,
 * and a failure drops only the rest of their group. If someone else changes self meanwhile, as a
 * command does, the groups after the current one are dropped and left to the next pass. */
void sl_begin_independent_writes(sl_pass *pass);
/* Why the server refused the last pass's write to that object, or NULL. */
const char *sl_refusal_of(sl_pass *pass, sl_ref ref);

void sl_create(sl_pass *pass, const char *cluster, const sl_kind *kind, json_t *object);
/* A merge patch, if the object is still at the version that was read. NULL does nothing. */
void sl_patch(sl_pass *pass, const sl_object *object, json_t *patch);
/* Gives self that finalizer, or takes it away, with sl_patch(). */
void sl_patch_finalizer(sl_pass *pass, const char *name, bool present);
/* JSON Patch operations, if the object is still at the generation that was read. Unlike sl_patch(),
 * it does not conflict with another controller's writes to the status subresource. */
void sl_patch_spec(sl_pass *pass, const sl_object *object, json_t *operations);
/* Replaces self's status, if it differs and self is still at the version that was read. */
void sl_set_status(sl_pass *pass, json_t *status);
/* The same, but a `minor` change, such as a count or a message, waits for up to SL_DEBOUNCE_MS for
 * others to join it. Call it at every pass. Returns whether it listed a write. */
bool sl_set_status_debounced(sl_pass *pass, json_t *status, bool minor);
#define SL_DEBOUNCE_MS 1000
/* That rule alone, for a status that is written in another way: whether a change is still to wait.
 * Pass false when there is no change. */
bool sl_debounce(sl_pass *pass, bool minor_change);
/* Deletes in the background, if the object is still at the version that was read. */
void sl_delete(sl_pass *pass, const sl_object *object);
/* Any other write. The caller supplies its precondition. */
void sl_write(sl_pass *pass, sl_request request);

/* ---- Async calls.
 *
 * Each returns the reply, or NULL while there is none yet. A call lasts for as long as every pass
 * repeats it: the first one starts it, once its required writes have succeeded, and the first that
 * leaves it out cancels it and forgets its reply. Calls run at the same time as each other and as
 * later passes.
 *
 * A call is made once for its id, which need only be unique for this object; only the first pass's
 * arguments count. To call again, use another id. After a restart it is made again. */

const sl_reply *sl_call_cluster(sl_pass *pass, const char *id, sl_request request);
const sl_reply *sl_call_plugin(sl_pass *pass, const char *id, sl_plugin_call call);
const sl_reply *sl_call_job(sl_pass *pass, const char *id, sl_job job);

/* A lookup changes nothing. It is shared by all objects that ask the same, repeated with back-off
 * while it fails, and refreshed when older than max_age_ms (0: never). Meanwhile the last reply
 * stands, and the askers are woken only if the new one differs. One that fails has `last_good`. A
 * list comes without its own resourceVersion. */

const sl_reply *sl_lookup_cluster(sl_pass *pass, sl_request request, int64_t max_age_ms);
const sl_reply *sl_lookup_job(sl_pass *pass, sl_job job, int64_t max_age_ms);
/* A call that changes nothing, such as Validate. It can have no secrets. With SL_INIT_PLUGIN it
 * gives the InitPluginResponse of the plugin's current process, which is started if need be. A
 * change to the plugin's entry shows at the next refresh. */
const sl_reply *sl_lookup_plugin(sl_pass *pass, sl_plugin_call call, int64_t max_age_ms);

/* From here on, a job lookup that has a maximum age is shared only by those that name the same
 * owner, and is never refreshed. So a new owner gets an answer of this moment, and that answer
 * wakes nobody else. NULL ends this. */
void sl_set_lookups_owner(sl_pass *pass, const char *owner);

/* The jobs that this pass asks for from here on go ahead of all others. It is for rollbacks. */
void sl_hurry_jobs(sl_pass *pass);

/* ---- The rest. */

/* A Kubernetes event on self, which is logged too. Emit one only beside the write that makes it
 * true, or it will be sent at every pass. It is sent once the required writes have succeeded; or,
 * if it follows a write in an independent group, once that write has. */
void sl_emit_event(sl_pass *pass, sl_severity severity, const char *reason, const char *format, ...)
    SL_PRINTF(4, 5);

/* Plan again no later than this. It holds for this pass only. */
void sl_wake_at(sl_pass *pass, int64_t at_ms);
/* Whether that time has come. If not, wakes then. */
bool sl_wait_until(sl_pass *pass, int64_t at_ms);

/* ---- For whoever drives the planner. */

/* Call it when writes.items[index] has been answered with `object`. */
void sl_pass_wrote(sl_pass *pass, size_t index, const json_t *object);
/* Releases what is not in the arena. */
void sl_pass_done(sl_pass *pass);
