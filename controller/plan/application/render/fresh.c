#include "plan/application/render/fresh.h"

#include "base/clock.h"
#include "base/text.h"
#include "pass/reply.h"
#include "plan/application/render/live.h"
#include "plan/application/render/values.h"
#include "plan/application/render_job.h"

/* One lookup may give the name for the next. */
#define MAX_ROUNDS 5

static sl_job job_with(sl_pass *pass, sl_job job, const char *key, json_t *value)
{
    job.input = sl_keep(pass, json_copy(job.input));
    sl_json_set(job.input, key, value);
    return job;
}

/* The job's input is pinned, so its answer never grows stale. */
static int run(app_context *app, sl_job job, const sl_reply **ret, sl_error *err)
{
    *ret = sl_lookup_job(app->pass, job, 0);
    return sl_reply_check(*ret, err);
}

/* A failure that comes as an answer is tried again like any other. */
static int check_rendered(sl_pass *pass, sl_job job, const sl_reply *reply, sl_error *err)
{
    const char *error = sl_json_str(reply->body, "error");
    if (!error)
        return 0;
    sl_lookup_job(pass, job, SL_MINUTE);
    return sl_error_set(err, -ECHILD, "%s", error);
}

/* Some charts render an object only while they cannot find it, and it must not be pruned for that.
 */
static int keep_found(app_context *app, const json_t *without_lookups, app_render_record *record,
                      sl_error *err)
{
    SL_JSON_EACH (manifest, without_lookups) {
        if (!sl_json_find(record->lookups, "kind", sl_json_str(manifest, "kind")) ||
            app_live_is_hook(manifest) ||
            app_values_namesake(record->manifests, manifest, manifest_index))
            continue;
        const app_resource *resource = app_live_resource(app, manifest);
        json_t *live = NULL;
        int r = app_live_is_looked_up(record->lookups, resource)
                    ? app_live_like_manifest(app, resource, &live, err)
                    : 0;
        if (r < 0)
            return r;
        if (live) {
            json_array_append_new(record->manifests, json_deep_copy(manifest));
            app_values_carry(
                json_array_get(record->manifests, json_array_size(record->manifests) - 1), NULL,
                live);
        }
    }
    return 0;
}

static void add_new(json_t *all, const json_t *more)
{
    SL_JSON_EACH (lookup, more) {
        bool known = false;
        SL_JSON_EACH (each, all)
            known |= json_equal(each, lookup);
        if (!known)
            json_array_append(all, lookup);
    }
}

/* Repeats the job until it has been given all that it asks for. */
static int answer_lookups(app_render_order order, sl_job *job, const sl_reply **reply,
                          sl_error *err)
{
    sl_pass *pass = order.app->pass;
    json_t *lookups = sl_pack(pass, "[]"), *manifests = sl_json_at((*reply)->body, "manifests");
    for (int round = 0; round < MAX_ROUNDS; round++) {
        add_new(lookups, sl_json_at((*reply)->body, "lookups"));
        json_t *objects = NULL;
        int r = app_live_look_up(order.app, order.sources, lookups, manifests, &objects, err);
        if (r < 0 || json_array_size(objects) == json_array_size(sl_json_at(job->input, "objects")))
            return r;
        *job = job_with(pass, *job, "objects", objects);
        r = run(order.app, *job, reply, err);
        if (r < 0)
            return r;
    }
    return sl_error_set(err, -E2BIG, "the chart has more than %d lookups that each need the last",
                        MAX_ROUNDS - 1);
}

/* A chart may print what it has looked up, and whoever asks for a diff may not read that. */
static int withhold_error(const sl_reply *without_lookups, int code, sl_error *err)
{
    return sl_error_set(err, code, "%s",
                        sl_or(sl_json_str(without_lookups->body, "error"),
                              "the chart fails once it has looked up live objects. Its error is "
                              "not shown, since that may quote a Secret"));
}

int app_render_fresh(app_render_order order, bool look_up, app_fresh_render *ret, sl_error *err)
{
    app_context *app = order.app;
    sl_pass *pass = app->pass;
    sl_job job;
    const sl_reply *first = NULL;
    int r = app_render_job(app, order.sources, order.revisions, &job, err);
    if (r < 0)
        return r;
    json_object_update(job.input, order.capabilities);
    sl_json_set_bool(job.input, "again", order.as_twin);
    r = run(app, job, &first, err);

    const sl_reply *last = first;
    if (r == 0 && look_up && json_array_size(sl_json_at(first->body, "lookups")) > 0)
        r = answer_lookups(order, &job, &last, err);
    if (r == 0)
        r = check_rendered(pass, job, last, err);
    if (r < 0 && r != -EINPROGRESS && app->preview && sl_json_at(job.input, "objects"))
        return withhold_error(first, r, err);
    if (r < 0)
        return r;

    app_render_record record = {
        sl_json_at(last->body, "manifests"), sl_json_at(last->body, "lookups"), last != first,
        .warning = sl_json_str(last->body, "warning"), .charts = sl_json_at(last->body, "charts")};
    if (record.lookups) {
        /* The same reply may serve the pass again, with or without lookups. */
        record.manifests = sl_keep(pass, json_deep_copy(record.manifests));
        json_t *inputs =
            sl_pack(pass, "[s, O]", app->cluster->server, sl_json_at(last->body, "inputs"));
        record.inputs = inputs ? sl_sprintf(pass, "%.32s", sl_json_digest(inputs).hex) : NULL;
        record.capabilities = sl_sprintf(pass, "%s", sl_json_digest(order.capabilities).hex);
    }
    const char *hidden = app_live_hidden(app, record.lookups, record.manifests);
    if (hidden)
        record.warning =
            sl_sprintf(pass,
                       "the chart looks up %s, and does not find it, since it is not this "
                       "Application's; if the chart needs it, have the pods refer to it instead",
                       hidden);
    if (record.lookups && app_view_incomplete(app))
        return -EINPROGRESS;
    *ret = (app_fresh_render){record, job, last->answered_ms};
    return record.found ? keep_found(app, sl_json_at(first->body, "manifests"), &ret->record, err)
                        : 0;
}

int app_render_twin(app_context *app, const app_fresh_render *first, const json_t **ret,
                    sl_error *err)
{
    /* A second later, a chart's `now` differs too. */
    if (!sl_wait_until(app->pass, first->answered_ms + SL_SECOND))
        return -EINPROGRESS;
    const sl_reply *reply = NULL;
    sl_job job = job_with(app->pass, first->job, "again", json_true());
    int r = run(app, job, &reply, err);
    if (r == 0)
        r = check_rendered(app->pass, job, reply, err);
    if (r == 0)
        *ret = sl_json_at(reply->body, "manifests");
    return r;
}
