/* proposal.h: a chart's version that waits in a pull request. The version stays the chosen one, and
 * is not `committed`, until that is merged. The chart's record has the last one as `pullRequest`:
 * {version, digest, branch, number, url}, and `declined` once it was seen closed. */
#pragma once

#include "domain/forge.h"
#include "pass/pass.h"
#include "plan/chart/policy.h"

#define SL_CHART_PULL_REQUEST "sluice.dev/chart-pull-request"

/* Checks that annotation, if the object has it. */
int sl_chart_proposal_validate(sl_arena *arena, json_t *object, sl_error *err);

typedef struct sl_chart_proposal {
    sl_pass *pass;
    const char *chart, *version, *digest;
    json_t *record;
    const sl_repository *repository;

    /* sl_chart_proposal_start() sets the rest. */
    sl_forge forge;
    const char *branch;
} sl_chart_proposal;

/* Turns the job of a write-back into one that proposes the version. */
int sl_chart_proposal_start(sl_chart_proposal *proposal, sl_job *job, sl_error *err);

/* Looks at the pull request that the record has for this version, and gives it as the job would.
 * Fails with -ENOENT if the job must run, because there is none, it is merged, or the version was
 * pushed again. */
int sl_chart_proposal_look(const sl_chart_proposal *proposal, json_t **ret, sl_error *err);

/* Whether the record's pull request was closed, and its version is still refused for that. */
bool sl_chart_proposal_is_declined(const json_t *record);
/* Takes that refusal back if the pull request has been reopened. If the host does not answer, the
 * refusal stays. `proposal` needs only its pass, its record and its repository. */
void sl_chart_proposal_reconsider(sl_chart_proposal *proposal);

/* Records what the job or the look has found. Once the version is merged, it gives {version,
 * commit, branch}; until then it fails with -EINPROGRESS. */
int sl_chart_proposal_note(const sl_chart_proposal *proposal, const json_t *found, json_t **ret);
