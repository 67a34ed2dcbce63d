#include "base/json.h"
#include "base/text.h"
#include "pass/pass.h"

/* What a pass remembers of a call, so that asking twice costs nothing. */
typedef struct known_call {
    size_t index;
    const sl_reply *reply;
} known_call;

static const sl_reply *reply_from(sl_pass *pass, const sl_answer *answer)
{
    if (!answer)
        return NULL;
    sl_reply *reply = SL_NEW(pass->arena, sl_reply, 1);
    *reply = answer->reply;
    reply->error = sl_arena_strdup(pass->arena, reply->error);
    reply->body = sl_keep(pass, sl_json_load_stored(answer->body_text));
    reply->last_good = reply_from(pass, answer->last_good);
    return reply;
}

static const sl_reply *add_call(sl_pass *pass, sl_async_call async_call)
{
    known_call *known = sl_map_get(&pass->replies, async_call.id);
    if (known) {
        int64_t *age = &pass->calls.items[known->index].max_age_ms;
        if (async_call.max_age_ms && (!*age || async_call.max_age_ms < *age))
            *age = async_call.max_age_ms;
        if (async_call.target == SL_CALL_JOB)
            pass->calls.items[known->index].job.urgent = pass->urgent;
        return known->reply;
    }

    if (async_call.target == SL_CALL_CLUSTER)
        async_call.request.ref = sl_ref_copy(pass->arena, async_call.request.ref);
    if (async_call.target == SL_CALL_JOB)
        async_call.job.urgent = pass->urgent;
    const sl_answer *answer = pass->answer ? pass->answer(&async_call, pass->userdata) : NULL;
    known = SL_NEW(pass->arena, known_call, 1);
    *known = (known_call){pass->calls.count, reply_from(pass, answer)};
    *SL_PUSH(pass->arena, pass->calls) = async_call;
    sl_map_put(&pass->replies, async_call.id, known);
    return known->reply;
}

const sl_reply *sl_call_cluster(sl_pass *pass, const char *id, sl_request request)
{
    id = sl_arena_strdup(pass->arena, id);
    return add_call(pass, (sl_async_call){id, .target = SL_CALL_CLUSTER, .request = request});
}

const sl_reply *sl_call_plugin(sl_pass *pass, const char *id, sl_plugin_call call)
{
    id = sl_arena_strdup(pass->arena, id);
    return add_call(pass, (sl_async_call){id, .target = SL_CALL_PLUGIN, .plugin_call = call});
}

const sl_reply *sl_call_job(sl_pass *pass, const char *id, sl_job job)
{
    id = sl_arena_strdup(pass->arena, id);
    return add_call(pass, (sl_async_call){id, .target = SL_CALL_JOB, .job = job});
}

/* A lookup's id is made of all that it asks, which is how equal ones come to be shared. */

const sl_reply *sl_lookup_cluster(sl_pass *pass, sl_request request, int64_t max_age_ms)
{
    json_t *rest = sl_pack(pass, "[i, b, s?, s?, O?, O?]", request.verb, request.dry_run,
                           request.subresource, request.manager, request.query, request.body);
    /* A body can be large, or a secret. */
    const char *details = request.body ? sl_sprintf(pass, "%s", sl_json_digest(rest).hex)
                                       : sl_arena_own(pass->arena, sl_json_dump(rest));
    const char *id =
        sl_sprintf(pass, "%s%s %s", sl_or(request.ref.cluster, ""),
                   request.path ? request.path : sl_ref_path(pass->arena, request.ref), details);
    return add_call(pass,
                    (sl_async_call){id, true, max_age_ms, SL_CALL_CLUSTER, .request = request});
}

const sl_reply *sl_lookup_job(sl_pass *pass, sl_job job, int64_t max_age_ms)
{
    const char *id = sl_sprintf(pass, "%s %s", job.name, sl_json_digest(job.input).hex);
    if (pass->lookups_owner && max_age_ms) {
        id = sl_sprintf(pass, "%s for %s", id, pass->lookups_owner);
        max_age_ms = 0;
    }
    return add_call(pass, (sl_async_call){id, true, max_age_ms, SL_CALL_JOB, .job = job});
}

const sl_reply *sl_lookup_plugin(sl_pass *pass, sl_plugin_call call, int64_t max_age_ms)
{
    const char *id = sl_sprintf(pass, "%s %s %s %s", call.method, sl_or(call.service, ""),
                                call.plugin, sl_json_digest(call.request).hex);
    return add_call(pass,
                    (sl_async_call){id, true, max_age_ms, SL_CALL_PLUGIN, .plugin_call = call});
}

void sl_set_lookups_owner(sl_pass *pass, const char *owner)
{
    pass->lookups_owner = owner;
}

void sl_hurry_jobs(sl_pass *pass)
{
    pass->urgent = true;
}

void sl_pass_done(sl_pass *pass)
{
    sl_map_done(&pass->replies, NULL);
}
