#include "plan/application/render.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/render/adopt.h"
#include "plan/application/render/amend.h"
#include "plan/application/render/capabilities.h"
#include "plan/application/render/live.h"
#include "plan/application/render/signatures.h"

/* Where a render comes from, and so what it would take to store it. */
typedef enum render_origin {
    FROM_CURRENT,     /* the current slot, as it is */
    FROM_SAME_INPUTS, /* the same, for another revision that gives helm the same files */
    FROM_AMENDED,     /* the current slot, amended */
    FROM_OLDER,       /* another slot */
    FROM_ADOPTED,
    FROM_JOB,
} render_origin;

/* The answer for one key, which a pass works out once. */
typedef struct known_render {
    app_render_key key;
    int code;
    sl_error why;
    render_origin origin;
    app_render_record record;
    const char *warning;
    bool unsettled; /* an amendment is being rendered, so the warning is not known */
} known_render;

struct app_renders {
    app_render_store *store;
    SL_LIST(known_render *) known;
};

static bool has_operation(const app_context *app)
{
    return sl_json_at(app->next, "operation") || sl_being_deleted(app->next);
}

static bool saw(const app_render_record *record, const json_t *capabilities)
{
    return sl_equal(record->capabilities, sl_json_digest(capabilities).hex);
}

/* The wait for capabilities that cannot be had shows as a cluster that cannot be read. */
static int wait_for(app_context *app, app_capabilities capabilities)
{
    app->unreachable = sl_or(app->unreachable, capabilities.error);
    return -EINPROGRESS;
}

/* ---- A render that is stored. An amendment that fails leaves it as it is. */

static int amend(app_render_order order, known_render *self, sl_error *err)
{
    app_context *app = order.app;
    bool older = self->origin == FROM_OLDER;
    int followed = app_render_follow_lookups(order, &self->record, err);
    if (followed < 0 || (!order.capabilities && !older))
        return followed;
    if (!order.capabilities)
        return -EINPROGRESS;

    bool hard = sl_equal(json_string_value(app_refresh_request(app)), "hard");
    /* A value that was followed may have copies, which a return to an older render updates. */
    if (!hard && !self->record.followed && saw(&self->record, order.capabilities))
        return followed;
    const char *held_back = NULL;
    int r = hard || older ? app_render_renew(order, &self->record, err)
                          : app_render_add_objects(order, &self->record, &held_back, err);
    if (held_back)
        self->warning = sl_sprintf(
            app->pass,
            "%s, and %s would now render differently; it "
            "stays as it is until the next release, or until you set the annotation %s: hard",
            self->record.followed ? "a value that the chart looks up has changed"
                                  : "the cluster's version or kinds have changed",
            held_back, SL_REFRESH_ANNOTATION);
    /* The objects that are there need not wait for those that may be added. */
    self->unsettled = r == -EINPROGRESS && !older && !app_refresh_request(app);
    return self->unsettled ? followed : r < 0 ? r : r | followed;
}

static int use_stored(app_render_order order, known_render *self)
{
    app_context *app = order.app;
    if (sl_being_deleted(app->next) || (self->origin == FROM_CURRENT && has_operation(app)))
        return 0;
    self->unsettled = !order.capabilities;
    sl_error why;
    int r = amend(order, self, &why);
    bool listed = r != -EINPROGRESS && app_render_list_charts(order, &self->record);
    if ((r > 0 || listed) && self->origin == FROM_CURRENT)
        self->origin = FROM_AMENDED;
    if (r < 0 && r != -EINPROGRESS)
        self->warning = sl_sprintf(
            app->pass,
            "the stored render is used, since it cannot be checked against a new one: %s",
            why.text);
    return r == -EINPROGRESS ? r : 0;
}

/* ---- A render that is not. */

static int use_new(app_render_order order, known_render *self, sl_error *err)
{
    app_context *app = order.app;
    app_render_store *store = app->renders->store;
    app_render_slot *current = app_render_store_current(store);
    app_render_key synced = app_render_key_synced(app);
    /* If these revisions are stored with other content or for another place, that was synced. */
    bool certain =
        !app_render_store_has_other(store, self->key) &&
        (app_render_key_asks_for(synced, self->key) || app_render_key_asks_for(self->key, synced) ||
         (!current && app_render_key_asks_for(app_render_key_in_sync(app), self->key)));
    if (certain || !current) {
        self->origin = FROM_ADOPTED;
        int r = app_render_adopt(order, certain, &self->record, err);
        if (r != -ESRCH)
            return r;
    }

    app_fresh_render fresh;
    int r = app_render_fresh(order, true, &fresh, err);
    if (r < 0)
        return r;
    bool same_inputs = current && fresh.record.inputs &&
                       sl_equal(fresh.record.inputs, app_render_slot_inputs(current)) &&
                       app_render_store_load(store, current, &self->record);
    self->origin = same_inputs ? FROM_SAME_INPUTS : FROM_JOB;
    if (!same_inputs)
        self->record = fresh.record;
    return 0;
}

static int work_out(app_context *app, sl_sources sources, sl_revisions revisions,
                    known_render *self)
{
    app_render_store *store = app->renders->store;
    app_capabilities capabilities = app_capabilities_get(app, app_refresh_since(app));
    app_render_order order = {app, sources, revisions, capabilities.json};

    app_render_slot *slot = app_render_store_find(store, self->key);
    while (slot && !app_render_store_load(store, slot, &self->record))
        slot = app_render_store_find(store, self->key);
    /* A new render in place of one that is only out of reach would change random values. */
    const char *outage = slot ? NULL : app_render_store_outage(store);
    if (outage) {
        app->unreachable = sl_or(app->unreachable, outage);
        return -EINPROGRESS;
    }
    self->origin = slot == app_render_store_current(store) ? FROM_CURRENT : FROM_OLDER;
    int r = slot                ? use_stored(order, self)
            : capabilities.json ? use_new(order, self, &self->why)
                                : -EINPROGRESS;
    /* A preview gets no later pass in which to take an amendment. */
    if (r == 0 && app->preview && self->unsettled)
        r = -EINPROGRESS;
    if (r == -EINPROGRESS && !capabilities.json)
        return wait_for(app, capabilities);
    bool refreshing = app_refresh_request(app) && !has_operation(app);
    return refreshing && !capabilities.current && !capabilities.error ? -EINPROGRESS : r;
}

/* ---- Storing. */

static void save(app_context *app, known_render *self)
{
    app_render_store *store = app->renders->store;
    if (self->origin == FROM_SAME_INPUTS)
        app_render_store_add_key(store, self->key, app_render_key_synced(app));
    else if (self->origin != FROM_CURRENT)
        app_render_store_save(store, self->key, &self->record);
    self->origin = FROM_CURRENT;
}

/* Some renders describe what is live, so no sync may ever come to store them. */
static bool is_stored_at_once(const app_context *app, const known_render *self)
{
    return self->code == 0 && !app->preview && !has_operation(app) && !app_view_incomplete(app) &&
           (self->origin == FROM_SAME_INPUTS || self->origin == FROM_AMENDED ||
            self->origin == FROM_ADOPTED);
}

static void report(app_context *app, const known_render *self)
{
    const char *problem = app_render_store_problem(app->renders->store);
    if (problem)
        app_condition(app, "RenderWarning",
                      sl_sprintf(app->pass, "the render is kept only in memory: %s", problem));
    else if (self->code != -EINPROGRESS && !self->unsettled)
        app_condition(app, "RenderWarning", sl_or(self->warning, self->record.warning));
}

static known_render *find(app_context *app, sl_sources sources, sl_revisions revisions)
{
    sl_arena *arena = app->pass->arena;
    if (!app->renders) {
        app->renders = SL_NEW(arena, struct app_renders, 1);
        app->renders->store = app_render_store_open(app);
    }
    app_render_key key = app_render_key_of(app, sources, revisions);
    SL_EACH (known, app->renders->known)
        if (sl_equal((*known)->key.id, key.id) && sl_equal((*known)->key.digests, key.digests))
            return *known;

    known_render *self = *SL_PUSH(arena, app->renders->known) = SL_NEW(arena, known_render, 1);
    self->key = key;
    self->code = work_out(app, sources, revisions, self);
    if (is_stored_at_once(app, self))
        save(app, self);
    /* The first render of a pass is the spec's. */
    if (app->renders->known.count == 1)
        report(app, self);
    return self;
}

static int result_of(const known_render *self, sl_error *err)
{
    return self->code < 0 && self->code != -EINPROGRESS
               ? sl_error_set(err, self->code, "%s", self->why.text)
               : self->code;
}

int app_render(app_context *app, sl_sources sources, sl_revisions revisions, json_t **ret,
               sl_error *err)
{
    const known_render *self = find(app, sources, revisions);
    json_t *manifests = self->record.manifests;
    /* A render that is yet to be stored must stay as it is. */
    if (self->code == 0)
        *ret = self->record.lookups && self->origin != FROM_CURRENT
                   ? sl_keep(app->pass, json_deep_copy(manifests))
                   : manifests;
    return result_of(self, err);
}

int app_render_verify(app_context *app, sl_sources sources, sl_revisions revisions, sl_error *err)
{
    const known_render *self = find(app, sources, revisions);
    if (self->code < 0)
        return result_of(self, err);
    app_render_order order = {app, sources, revisions, app_capabilities_get(app, 0).json};
    return app_render_check_charts(order, &self->record, err);
}

bool app_render_any_is_stored(const app_context *app)
{
    const app_render_store *store = app->renders->store;
    return app_render_store_current(store) || app_render_store_outage(store);
}

int app_render_contrast_of(app_context *app, sl_sources sources, sl_revisions revisions,
                           app_render_contrast *ret, sl_error *err)
{
    const known_render *self = find(app, sources, revisions);
    *ret = (app_render_contrast){0};
    if (!self->record.lookups)
        return 0;
    app_render_order order = {app, sources, revisions, app_capabilities_get(app, 0).json};
    app_fresh_render fresh;
    if (self->origin == FROM_JOB) {
        int r = app_render_fresh(order, true, &fresh, err);
        if (r == 0)
            r = app_render_twin(app, &fresh, &ret->twin, err);
        ret->without_lookups = ret->twin;
        if (r < 0 || !fresh.record.found)
            return r;
    }
    /* The first run's answer may still be shared, and may be the very one that was stored. */
    order.as_twin = self->origin != FROM_JOB;
    int r = app_render_fresh(order, false, &fresh, err);
    ret->without_lookups = r == 0 ? fresh.record.manifests : sl_pack(app->pass, "[]");
    return r == -ECHILD ? 0 : r;
}

bool app_render_succeeds_helm(const app_context *app, const json_t *live)
{
    for (size_t i = 0; app->renders && i < app->renders->known.count; i++)
        if (app->renders->known.items[i]->record.lookups)
            return app_live_is_of_release(app, app->spec.sources, live);
    return false;
}

/* When this process first saw the present attempt at a sync. */
typedef struct attempt_seen {
    sl_digest attempt;
    int64_t at_ms;
} attempt_seen;

SL_MEMO_SLOT(attempt_seen_of, attempt_seen, NULL)

static int64_t attempt_seen_ms(app_context *app, app_render_key key)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    sl_digest attempt =
        sl_json_digest(sl_pack(app->pass, "[s, O?, O?]", key.id, sl_json_at(state, "startedAt"),
                               sl_json_at(state, "retryCount")));
    attempt_seen *seen = attempt_seen_of(app->pass);
    if (!sl_equal(seen->attempt.hex, attempt.hex))
        *seen = (attempt_seen){attempt, app->pass->now_ms};
    return seen->at_ms;
}

int app_render_store_for_sync(app_context *app, sl_sources sources, sl_revisions revisions,
                              sl_error *err)
{
    known_render *self = find(app, sources, revisions);
    bool is_new_chart = self->code == -ECHILD ||
                        (self->code == 0 && self->origin == FROM_JOB && self->record.lookups);
    if (is_new_chart) {
        /* The chart must see the kinds of this moment: an earlier wave may just have added one. */
        const json_t *before = app_capabilities_get(app, 0).json;
        app_capabilities now = app_capabilities_get(app, attempt_seen_ms(app, self->key));
        if (!now.current)
            return wait_for(app, now);
        if (!sl_json_equal(before, now.json) ||
            (self->code == 0 && !saw(&self->record, now.json))) {
            sl_wake_at(app->pass, app->pass->now_ms);
            return -EINPROGRESS;
        }
    }
    if (self->code < 0 || !self->record.lookups)
        return result_of(self, err);
    int r = app_render_verify(app, sources, revisions, err);
    if (r < 0)
        return r;
    if (app_view_incomplete(app))
        return -EINPROGRESS;
    save(app, self);
    return app_render_store_is_writing(app->renders->store) ? -EINPROGRESS : 0;
}
