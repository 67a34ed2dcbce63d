#include "plan/application/render_job.h"

#include <string.h>

#include "base/text.h"
#include "domain/argocd_cm.h"
#include "domain/build_options.h"
#include "domain/jobs.h"
#include "domain/keyring.h"
#include "domain/repository.h"
#include "plan/source/remotes.h"

/* Sets *ret_job to the source's own job, for its host. */
static int add_source(app_context *app, const sl_source *source, sl_revision revision,
                      json_t *input, sl_job *ret_job, sl_error *err)
{
    sl_pass *pass = app->pass;
    sl_repository *repository = NULL;
    int r = sl_repository_find(pass, source->url, source->chart, &app->project, &repository, err);
    /* A sync that Argo CD made has no pins, so it gets what they would be now. */
    sl_remotes_query query = {pass->self->ref.name,
                              &app->project,
                              source,
                              repository,
                              {pass->settings->chart_interval_ms}};
    bool has_pins = strchr(sl_or(revision.digest, ""), '=');
    if (source->type == SL_SOURCE_OCI_URL && !has_pins)
        revision.digest = revision.id;
    if (r == 0 && !has_pins)
        r = sl_remotes_pin(pass, query, &revision, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", source->field);
    bool has_remotes = sl_remotes_scope_of(pass->arena, source) != SL_REMOTES_NOWHERE;
    if (source->type == SL_SOURCE_GIT || has_remotes) {
        sl_json_set(input, "keyring", sl_keyring(pass, app->spec.project));
        sl_json_set(input, "sourceRepos", sl_project_source_repos(pass->arena, &app->project));
    }
    if (source->type == SL_SOURCE_GIT && has_remotes)
        sl_json_set_str(input, "buildOptions", sl_json_str(sl_argocd_cm(pass), SL_BUILD_OPTIONS));

    json_array_append_new(json_object_get(input, "sources"),
                          json_pack("{s:O, s:O, s:s, s:s}", "spec", source->json, "repository",
                                    sl_repository_json(pass->arena, repository), "revision",
                                    revision.id, "digest", revision.digest));
    *ret_job = sl_repository_job(pass->arena, SL_JOB_RENDER, repository);
    return 0;
}

int app_render_job(app_context *app, sl_sources sources, sl_revisions revisions, sl_job *ret,
                   sl_error *err)
{
    sl_pass *pass = app->pass;
    json_t *input =
        sl_pack(pass, "{s:s, s:s?, s:s, s:[]}", "name", pass->self->ref.name, "namespace",
                app->spec.destination.namespace, "project", app->spec.project, "sources");
    sl_job job = {0};
    for (size_t i = 0; i < sources.count; i++) {
        int r = add_source(app, &sources.items[i], revisions.items[i], input, &job, err);
        if (r < 0)
            return r;
    }
    /* A render's inputs are pinned, so its lookup has no topic. */
    *ret = (sl_job){SL_JOB_RENDER, job.host, .input = input};
    return 0;
}
