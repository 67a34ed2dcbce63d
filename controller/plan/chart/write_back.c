#include "plan/chart/write_back.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/repository.h"
#include "domain/revision.h"
#include "lang/template.h"
#include "pass/reply.h"
#include "plan/chart/access.h"
#include "plan/chart/proposal.h"

static bool syncs(const json_t *application, sl_ref object)
{
    SL_JSON_EACH (resource, sl_json_at(application, "status", "resources"))
        if (sl_equal(sl_json_str(resource, "kind"), object.kind->name) &&
            sl_equal(sl_json_str(resource, "namespace"), object.namespace) &&
            sl_equal(sl_json_str(resource, "name"), object.name))
            return true;
    return false;
}

/* The Application whose tracking id, "APP:GROUP/KIND:NAMESPACE/NAME", is on the object. APP is
 * "NAMESPACE_NAME" outside the home namespace. A forged id would borrow that Application's
 * credentials, so the Application must list the object too. */
static const json_t *syncing_application(sl_pass *pass)
{
    const json_t *object = pass->self->json;
    const char *id = sl_or(sl_annotation(object, SL_TRACKING_ANNOTATION),
                           sl_label(object, "app.kubernetes.io/instance"));
    if (sl_empty(id))
        return NULL;
    char *name = sl_arena_strndup(pass->arena, id, strcspn(id, ":"));
    sl_ref ref = sl_ref_in_controller_namespace(pass, &sl_kind_application, name);
    char *underscore = strchr(name, '_');
    if (underscore) {
        *underscore = '\0';
        ref.namespace = name;
        ref.name = underscore + 1;
    }
    bool watched =
        !underscore || sl_contains(pass->settings->application_namespaces, ref.namespace);
    const sl_object *found = watched ? sl_get(pass, ref) : NULL;
    return found && syncs(found->json, pass->self->ref) ? found->json : NULL;
}

/* The Application's first Git source of manifests; or with a URL, its source in that
 * repository. */
static const json_t *git_source(sl_pass *pass, const json_t *application, const char *url)
{
    json_t *sources = sl_json_at(application, "spec", "sources");
    if (!json_array_size(sources))
        sources = sl_pack(pass, "[O?]", sl_json_at(application, "spec", "source"));
    SL_JSON_EACH (source, sources) {
        const char *own = sl_json_str(source, "repoURL");
        if (sl_json_str(source, "path") && !sl_skip_prefix(own, "oci://") &&
            sl_equal(sl_or(url, own), own))
            return source;
    }
    return NULL;
}

static int start_job(sl_pass *pass, const sl_chart_policy *policy, sl_job *ret,
                     const sl_repository **ret_repository, sl_error *err)
{
    const sl_chart_git *git = &policy->git;
    const json_t *application = syncing_application(pass);
    const json_t *source = git_source(pass, application, git->url);
    if (!source && !git->url)
        return sl_error_set(err, -EINVAL,
                            "no Application syncs this object from Git, so the git-repository "
                            "annotation must say where its manifest is");

    const char *url = sl_or(git->url, sl_json_str(source, "repoURL"));
    sl_project project;
    sl_repository *repository = NULL;
    int r = source ? sl_project_read(pass, sl_project_name(sl_json_at(application, "spec")),
                                     sl_namespace(application), &project, err)
                   : sl_project_of_template(pass, policy->spec, &project, err);
    if (r == 0)
        r = sl_repository_find(pass, url, NULL, &project, &repository, err);
    if (r == 0 && git->secret)
        r = sl_chart_use_secret(pass, repository, git->secret, NULL, err);
    if (r < 0)
        return r;

    sl_job job = sl_repository_job(pass->arena, SL_JOB_GIT_WRITE_BACK, repository);
    sl_json_set_str(job.input, "branch", sl_or(git->branch, sl_json_str(source, "targetRevision")));
    sl_json_set_str(job.input, "path", sl_or(git->path, sl_json_str(source, "path")));
    sl_json_set_str(job.input, "authorName", sl_config(pass, "git.user"));
    sl_json_set_str(job.input, "authorEmail", sl_config(pass, "git.email"));
    bool at_home = sl_equal(pass->self->ref.namespace, pass->settings->home_namespace);
    sl_json_set_bool(job.input, "namespaceImplied", source || at_home);
    *ret = job;
    *ret_repository = repository;
    return 0;
}

/* The template has Image Updater's variables, with the chart as the one image. */
static int name_review_branch(sl_pass *pass, const char *template, const sl_chart_rule *rule,
                              const char *version, json_t *input, sl_error *err)
{
    const char *change = sl_sprintf(pass, "%s %s %s", pass->self->ref.name, rule->name, version);
    json_t *data = sl_pack(pass, "{s:s, s:s, s:s, s:s, s:[{s:s, s:s, s:s, s:s}]}", "AppName",
                           pass->self->ref.name, "Chart", rule->name, "Version", version, "SHA256",
                           sl_sha256(change, strlen(change)).hex, "Images", "Name", rule->name,
                           "Alias", rule->name, "OldTag", rule->revision, "NewTag", version);
    SL_AUTO_FREE char *branch = NULL;
    int r = sl_template_render(template, data, (sl_template_options){SL_TEMPLATE_GO, true}, &branch,
                               err);
    if (r < 0)
        return sl_error_wrap(err, r, "git-branch");
    if (sl_empty(branch))
        return sl_error_set(err, -EINVAL, "git-branch: the review branch's name came out empty");
    sl_json_set_str(input, "reviewBranch", branch);
    return 0;
}

static void describe_edit(sl_pass *pass, const sl_chart_rule *rule, const json_t *record,
                          const sl_chart_choice *choice, json_t *input)
{
    sl_ref self = pass->self->ref;
    const char *committed = sl_json_str(record, "committed", "version");
    const char *message = sl_sprintf(
        pass, "Update %s to %s in %s %s\n\n%s allows it (was %s).\n\nChart: %s\nDigest: %s\n",
        rule->name, choice->version, self.kind->name, self.name, rule->constraint_text,
        sl_or(committed, rule->revision), sl_json_str(record, "repository"), choice->digest);
    json_object_update(input, sl_pack(pass, "{s:s, s:s, s:s, s:O, s:s, s:s*, s:[s, s*], s:s, s:s}",
                                      "kind", self.kind->name, "namespace", self.namespace, "name",
                                      self.name, "source", rule->path, "repoURL", rule->url,
                                      "chart", rule->chart, "from", rule->revision, committed, "to",
                                      choice->version, "message", message));
    sl_json_set_str(input, "chartName", rule->name);
    sl_json_set_str(input, "was", sl_or(committed, rule->revision));
    sl_json_set_str(input, "digest", choice->digest);
}

typedef struct commit_tries {
    sl_digest edit;
    int64_t failures;
} commit_tries;

SL_MEMO_SLOT(tries_by_chart, sl_map, sl_memo_map_done)

/* A failed call is kept until its back-off ends, so that its error stays visible. */
static const sl_reply *call_until_done(sl_pass *pass, const char *chart, sl_job job)
{
    commit_tries *tries = sl_memo_map_get(tries_by_chart(pass), chart, sizeof *tries);
    sl_digest edit = sl_json_digest(job.input);
    if (!sl_equal(tries->edit.hex, edit.hex))
        *tries = (commit_tries){edit};

    const sl_reply *reply =
        sl_call_job(pass, sl_sprintf(pass, "%s %lld", edit.hex, (long long)tries->failures), job);
    int64_t wait_ms =
        sl_backoff_ms(tries->failures + 1, SL_SECOND, pass->settings->chart_interval_ms);
    if (reply && reply->code < 0 && sl_wait_until(pass, reply->started_ms + wait_ms)) {
        tries->failures++;
        sl_wake_at(pass, pass->now_ms);
    }
    return reply;
}

static int run_job(sl_pass *pass, const char *chart, sl_job job, json_t **ret, sl_error *err)
{
    const sl_reply *reply = call_until_done(pass, chart, job);
    int r = sl_reply_check(reply, err);
    if (r == 0)
        *ret = reply->body;
    return r;
}

static int propose(sl_chart_proposal proposal, sl_job job, json_t **ret, sl_error *err)
{
    json_t *found = NULL;
    int r = sl_chart_proposal_start(&proposal, &job, err);
    if (r < 0)
        return r;
    r = sl_chart_proposal_look(&proposal, &found, err);
    if (r == -ENOENT)
        r = run_job(proposal.pass, proposal.chart, job, &found, err);
    return r < 0 ? r : sl_chart_proposal_note(&proposal, found, ret);
}

int sl_chart_write_back(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                        json_t *record, const sl_chart_choice *choice, json_t **ret, sl_error *err)
{
    sl_job job = {0};
    sl_chart_proposal proposal = {pass, rule->name, choice->version, choice->digest, record};
    bool proposes = sl_annotation(pass->self->json, SL_CHART_PULL_REQUEST);
    const char *review_branch = policy->git.review_branch;
    int r = start_job(pass, policy, &job, &proposal.repository, err);
    if (r == 0 && review_branch)
        r = name_review_branch(pass, review_branch, rule, choice->version, job.input, err);
    if (r == 0) {
        describe_edit(pass, rule, record, choice, job.input);
        r = proposes ? propose(proposal, job, ret, err) : run_job(pass, rule->name, job, ret, err);
    }
    if (r < 0 && r != -EINPROGRESS)
        sl_error_prefix(err, "cannot %s %s", proposes ? "propose" : "commit", choice->version);
    return r;
}

void sl_chart_notice_reopening(sl_pass *pass, const sl_chart_policy *policy, json_t *record)
{
    sl_job job;
    sl_chart_proposal proposal = {pass, .record = record};
    if (policy->git.enabled && sl_chart_proposal_is_declined(record) &&
        start_job(pass, policy, &job, &proposal.repository, NULL) == 0)
        sl_chart_proposal_reconsider(&proposal);
}
