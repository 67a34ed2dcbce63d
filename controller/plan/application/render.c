#include "plan/application/render.h"

#include "pass/reply.h"
#include "plan/application/discovery.h"
#include "plan/application/render_job.h"

int app_render(app_context *app, sl_sources sources, sl_revisions revisions, json_t **ret,
               sl_error *err)
{
    json_t *capabilities = app_discover_capabilities(app);
    if (!capabilities)
        return -EINPROGRESS;
    sl_job job;
    int r = app_render_job(app, sources, revisions, &job, err);
    if (r < 0)
        return r;
    json_object_update(job.input, capabilities);
    const sl_reply *reply = sl_lookup_job(app->pass, job, 0);
    r = sl_reply_check(reply, err);
    if (r == 0 && sl_json_at(reply->body, "error"))
        return sl_error_set(err, -ECHILD, "%s", sl_json_str(reply->body, "error"));
    if (r == 0)
        *ret = sl_json_at(reply->body, "manifests");
    return r;
}
