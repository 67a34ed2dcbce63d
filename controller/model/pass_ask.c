#include "base/json.h"
#include "base/text.h"
#include "model/pass.h"

/* What a pass remembers of an ask, so that asking twice costs nothing. */
typedef struct asked {
    size_t index;
    const sl_reply *reply;
} asked;

static const sl_reply *reply_to(sl_pass *pass, const sl_ask *ask)
{
    const sl_answer *answer = pass->answer ? pass->answer(ask, pass->userdata) : NULL;
    if (!answer)
        return NULL;
    sl_reply *reply = SL_NEW(pass->arena, sl_reply, 1);
    *reply = answer->reply;
    reply->error = sl_arena_strdup(pass->arena, reply->error);
    reply->body = sl_keep(pass, sl_json_load_stored(answer->body_text));
    return reply;
}

static const sl_reply *ask_for(sl_pass *pass, sl_ask ask)
{
    asked *known = sl_map_get(&pass->replies, ask.id);
    if (known) {
        int64_t *age = &pass->asks.items[known->index].max_age_ms;
        if (ask.max_age_ms && (!*age || ask.max_age_ms < *age))
            *age = ask.max_age_ms;
        return known->reply;
    }

    if (ask.target == SL_ASK_CLUSTER)
        ask.request.ref = sl_ref_copy(pass->arena, ask.request.ref);
    known = SL_NEW(pass->arena, asked, 1);
    *known = (asked){pass->asks.count, reply_to(pass, &ask)};
    *SL_PUSH(pass->arena, pass->asks) = ask;
    sl_map_put(&pass->replies, ask.id, known);
    return known->reply;
}

const sl_reply *sl_call_cluster(sl_pass *pass, const char *id, sl_request request)
{
    id = sl_arena_strdup(pass->arena, id);
    return ask_for(pass, (sl_ask){id, .target = SL_ASK_CLUSTER, .request = request});
}

const sl_reply *sl_call_plugin(sl_pass *pass, const char *id, sl_plugin_call call)
{
    id = sl_arena_strdup(pass->arena, id);
    return ask_for(pass, (sl_ask){id, .target = SL_ASK_PLUGIN, .call = call});
}

const sl_reply *sl_call_job(sl_pass *pass, const char *id, sl_job job)
{
    id = sl_arena_strdup(pass->arena, id);
    return ask_for(pass, (sl_ask){id, .target = SL_ASK_JOB, .job = job});
}

/* A lookup's id is made of all that it asks, which is how equal ones come to be shared. */

const sl_reply *sl_lookup_cluster(sl_pass *pass, sl_request request, int64_t max_age_ms)
{
    json_t *rest = sl_pack(pass, "[i, b, s?, s?, O?, O?]", request.verb, request.dry_run,
                           request.subresource, request.manager, request.query, request.body);
    /* A body can be large, or a secret. */
    const char *details = request.body ? sl_text(pass, "%s", sl_json_digest(rest).hex)
                                       : sl_arena_own(pass->arena, sl_json_dump(rest));
    const char *id =
        sl_text(pass, "%s%s %s", sl_or(request.ref.cluster, ""),
                request.path ? request.path : sl_ref_path(pass->arena, request.ref), details);
    return ask_for(pass, (sl_ask){id, true, max_age_ms, SL_ASK_CLUSTER, .request = request});
}

const sl_reply *sl_lookup_job(sl_pass *pass, sl_job job, int64_t max_age_ms)
{
    const char *id = sl_text(pass, "%s %s", job.name, sl_json_digest(job.input).hex);
    return ask_for(pass, (sl_ask){id, true, max_age_ms, SL_ASK_JOB, .job = job});
}

void sl_pass_done(sl_pass *pass)
{
    sl_map_done(&pass->replies, NULL);
}
