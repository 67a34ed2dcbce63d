#include "plan/chart/proposal.h"

#include "api/meta.h"
#include "base/text.h"
#include "lang/address.h"
#include "pass/reply.h"
#include "plan/chart/record.h"

#define DECLINED "declined in "

#define MAX_NAME_BYTES 200

int sl_chart_proposal_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    const char *name = sl_annotation(object, SL_CHART_PULL_REQUEST);
    sl_chart_policy policy;
    /* The policy reports its own faults, this annotation without Git among them. */
    if (!name || sl_chart_policy_parse(arena, object, &policy, NULL) < 0)
        return 0;
    const char *cause = !sl_forge_type_named(name) ? "must be " SL_FORGE_NAMES
                        : policy.git.review_branch
                            ? "a pull request has a branch of its own; take :REVIEW off git-branch"
                            : NULL;
    return cause ? sl_error_set(err, -EINVAL, "metadata.annotations." SL_CHART_PULL_REQUEST ": %s",
                                cause)
                 : 0;
}

/* Two clusters may have objects of one name, with their manifests in one repository. */
static const char *branch_name(const sl_chart_proposal *proposal, const json_t *input)
{
    sl_pass *pass = proposal->pass;
    sl_ref self = pass->self->ref;
    json_t *place = sl_pack(pass, "[s, s, s, s, s?, s?]", self.kind->name, self.namespace,
                            self.name, sl_address_fold(pass->arena, proposal->forge.url),
                            sl_json_str(input, "branch"), sl_json_str(input, "path"));
    return sl_sprintf(pass, "sluice/%.*s-%.8s", MAX_NAME_BYTES, self.name,
                      sl_json_digest(place).hex);
}

/* The record's pull request, if it is for this version. */
static json_t *recorded(const sl_chart_proposal *proposal)
{
    json_t *pull = sl_json_at(proposal->record, "pullRequest");
    return sl_equal(sl_json_str(pull, "version"), proposal->version) &&
                   sl_equal(sl_json_str(pull, "branch"), proposal->branch)
               ? pull
               : NULL;
}

int sl_chart_proposal_start(sl_chart_proposal *proposal, sl_job *job, sl_error *err)
{
    sl_arena *arena = proposal->pass->arena;
    json_t *object = proposal->pass->self->json;
    const sl_forge_type *type = sl_forge_type_named(sl_annotation(object, SL_CHART_PULL_REQUEST));
    int r = sl_chart_proposal_validate(arena, object, err);
    if (r == 0)
        r = sl_forge_of_repository(arena, type, proposal->repository, &proposal->forge, err);
    if (r < 0)
        return r;

    json_t *edit = job->input;
    proposal->branch = branch_name(proposal, edit);
    *job = sl_forge_job(arena, SL_JOB_PULL_REQUEST_WRITE, &proposal->forge, proposal->repository);
    json_object_update(job->input, edit);
    sl_json_set_str(job->input, "reviewBranch", proposal->branch);
    /* The recorded pull request overrules those before it. If it was declined itself, only `sluice
     * chart allow` can have had the version chosen again. */
    const json_t *pull = recorded(proposal);
    if (pull)
        sl_json_set_int(job->input, "closedUpTo",
                        sl_json_int(pull, "number") - !sl_json_bool(pull, "declined"));
    return 0;
}

static const sl_reply *state_of(const sl_chart_proposal *proposal, const json_t *pull)
{
    sl_pass *pass = proposal->pass;
    sl_job job = sl_forge_job(pass->arena, SL_JOB_PULL_REQUEST_STATE, &proposal->forge,
                              proposal->repository);
    sl_json_set_int(job.input, "number", sl_json_int(pull, "number"));
    return sl_lookup_job(pass, job, pass->settings->chart_interval_ms);
}

int sl_chart_proposal_look(const sl_chart_proposal *proposal, json_t **ret, sl_error *err)
{
    sl_pass *pass = proposal->pass;
    json_t *pull = recorded(proposal);
    if (!pull || sl_json_bool(pull, "declined") ||
        !sl_equal(sl_json_str(pull, "digest"), proposal->digest))
        return -ENOENT;

    const sl_reply *reply = state_of(proposal, pull);
    int r = sl_reply_check(reply, err);
    if (r < 0)
        return r;
    /* The job finds the commit that has the version, or that the merge did not bring it. */
    if (sl_equal(sl_json_str(reply->body, "state"), "merged"))
        return -ENOENT;
    *ret = sl_keep(pass, json_copy(pull));
    json_object_update(*ret, reply->body);
    return 0;
}

bool sl_chart_proposal_is_declined(const json_t *record)
{
    const char *version = sl_json_str(record, "pullRequest", "version");
    return version && sl_json_bool(record, "pullRequest", "declined") &&
           sl_skip_prefix(sl_json_str(record, "refused", version), DECLINED);
}

void sl_chart_proposal_reconsider(sl_chart_proposal *proposal)
{
    sl_pass *pass = proposal->pass;
    const sl_forge_type *type =
        sl_forge_type_named(sl_annotation(pass->self->json, SL_CHART_PULL_REQUEST));
    if (!type ||
        sl_forge_of_repository(pass->arena, type, proposal->repository, &proposal->forge, NULL) < 0)
        return;
    json_t *pull = sl_json_at(proposal->record, "pullRequest");
    const sl_reply *reply = state_of(proposal, pull);
    if (!reply || reply->code < 0 || sl_equal(sl_json_str(reply->body, "state"), "closed"))
        return;
    json_t *refused = sl_keep(pass, json_copy(sl_json_at(proposal->record, "refused")));
    json_object_del(refused, sl_json_str(pull, "version"));
    sl_json_set(proposal->record, "refused", refused);
    json_object_del(pull, "declined");
}

int sl_chart_proposal_note(const sl_chart_proposal *proposal, const json_t *found, json_t **ret)
{
    sl_pass *pass = proposal->pass;
    const char *state = sl_json_str(found, "state"), *url = sl_or(sl_json_str(found, "url"), "?");
    if (sl_equal(state, "merged")) {
        *ret = sl_pack(pass, "{s:s, s:s?, s:s?}", "version", proposal->version, "commit",
                       sl_json_str(found, "commit"), "branch", sl_json_str(found, "branch"));
        return 0;
    }

    bool declined = sl_equal(state, "closed");
    json_t *pull = sl_pack(pass, "{s:s, s:s*, s:s, s:I, s:s}", "version", proposal->version,
                           "digest", proposal->digest, "branch", proposal->branch, "number",
                           (json_int_t)sl_json_int(found, "number"), "url", url);
    sl_json_set_bool(pull, "declined", declined);
    if (declined)
        sl_chart_refuse(pass, proposal->chart, sl_json_ensure(proposal->record, "refused"),
                        proposal->version, sl_sprintf(pass, DECLINED "%s", url));
    else if (!sl_json_equal(pull, recorded(proposal)))
        sl_emit_event(pass, SL_NORMAL, "ChartProposed", "%s %s waits for review in %s",
                      proposal->chart, proposal->version, url);
    sl_json_set(proposal->record, "pullRequest", pull);
    const char *conflict_note =
        sl_json_bool(found, "conflicts")
            ? ", which the host cannot merge now; resolve its conflict with the base, if that lasts"
            : "";
    sl_json_set_str(proposal->record, "message",
                    declined ? NULL
                             : sl_sprintf(pass, "%s waits for review in %s%s", proposal->version,
                                          url, conflict_note));
    json_object_del(proposal->record, "error");
    json_object_del(proposal->record, "waitingSince");
    return -EINPROGRESS;
}
