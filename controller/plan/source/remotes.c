#include "plan/source/remotes.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "domain/keyring.h"
#include "domain/remote_resource.h"
#include "domain/source_tool.h"
#include "pass/reply.h"

/* A file is downloaded whole each time, so it is looked at less often than a listing. */
#define FILE_INTERVALS 10

typedef struct pinning {
    sl_pass *pass;
    sl_freshness freshness;
    json_t *keyring, *source_repos;
    json_t *seen; /* by key */
    sl_strings pins;
} pinning;

static void add_url(sl_arena *arena, json_t *remotes, const char *url, const char *list,
                    size_t index)
{
    if (!sl_is_file_url(url))
        return;
    json_t *entry = sl_remote_resource_json(arena, (sl_remote_resource){url});
    sl_json_set_str(entry, "field", sl_arena_format(arena, "helm.%s[%zu]", list, index));
    json_array_append(remotes, entry);
}

/* In the form that SL_JOB_GIT_REMOTES gives. */
static json_t *value_urls(sl_arena *arena, const sl_source *source)
{
    json_t *remotes = sl_arena_json(arena, json_array());
    SL_JSON_EACH (name, sl_json_at(source->json, "helm", "valueFiles"))
        add_url(arena, remotes, json_string_value(name), "valueFiles", name_index);
    SL_JSON_EACH (file, sl_json_at(source->json, "helm", "fileParameters"))
        add_url(arena, remotes, sl_json_str(file, "path"), "fileParameters", file_index);
    return remotes;
}

sl_remotes_scope sl_remotes_scope_of(sl_arena *arena, const sl_source *source)
{
    if (json_array_size(value_urls(arena, source)) > 0)
        return SL_REMOTES_IN_SPEC;
    if (source->type != SL_SOURCE_GIT || (source->ref && !source->path) ||
        sl_source_asks_for(source->json, "helm") || sl_source_asks_for(source->json, "directory"))
        return SL_REMOTES_NOWHERE;
    sl_remote_resource resource;
    SL_JSON_EACH (component, sl_json_at(source->json, "kustomize", "components"))
        if (sl_remote_resource_parse(arena, sl_or(json_string_value(component), ""), &resource))
            return SL_REMOTES_IN_SPEC;
    SL_JSON_EACH (patch, sl_json_at(source->json, "kustomize", "patches"))
        if (sl_is_file_url(sl_json_str(patch, "path")))
            return SL_REMOTES_IN_SPEC;
    return SL_REMOTES_IN_COMMIT;
}

static sl_job remotes_job(sl_pass *pass, const sl_repository *repository, const char *commit)
{
    sl_job job = sl_repository_job(pass->arena, SL_JOB_GIT_REMOTES, repository);
    job.topic = NULL;
    sl_json_set_str(job.input, "commit", commit);
    return job;
}

int sl_remotes_possible(sl_pass *pass, sl_remotes_query query, const char *commit, sl_error *err)
{
    sl_remotes_scope scope = sl_remotes_scope_of(pass->arena, query.source);
    if (scope != SL_REMOTES_IN_COMMIT)
        return scope == SL_REMOTES_IN_SPEC;
    const sl_reply *reply = sl_lookup_job(pass, remotes_job(pass, query.repository, commit), 0);
    int r = sl_reply_check(reply, err);
    return r < 0 ? r : sl_json_bool(reply->body, "any");
}

static int pin_all(pinning *self, const sl_repository *parent, const json_t *remotes,
                   sl_error *err);

static int pin_commit(pinning *self, const sl_repository *repository, const char *commit,
                      json_t *spec, const char *application, sl_error *err)
{
    sl_job job = remotes_job(self->pass, repository, commit);
    sl_json_set(job.input, "spec", spec);
    sl_json_set_str(job.input, "name", application);
    sl_json_set(job.input, "keyring", self->keyring);
    if (self->source_repos)
        json_object_set(job.input, "sourceRepos", self->source_repos);
    const sl_reply *reply = sl_lookup_job(self->pass, job, 0);
    int r = sl_reply_check(reply, err);
    return r < 0 ? r : pin_all(self, repository, sl_json_at(reply->body, "remotes"), err);
}

static int pin_in_repository(pinning *self, sl_remote_access access, sl_remote_resource resource,
                             sl_error *err)
{
    sl_pass *pass = self->pass;
    sl_source source = {resource.chart ? SL_SOURCE_HELM : SL_SOURCE_GIT,
                        .target_revision = resource.revision};
    sl_repository *repository = NULL;
    sl_revision found = {0};
    int r = sl_remote_resource_open(pass->arena, access, resource, false, &repository, err);
    if (r == 0)
        r = sl_source_resolve(pass, &source, repository, self->freshness, &found, err);
    if (r < 0)
        return r;
    *SL_PUSH(pass->arena, self->pins) =
        sl_pin_format(pass->arena, resource, (sl_pin){found.id, sl_or(found.digest, NULL)});
    if (resource.chart)
        return 0;
    json_t *spec = sl_pack(pass, "{s:s}", "path", resource.path);
    return pin_commit(self, repository, found.id, spec, NULL, err);
}

static int pin_file(pinning *self, sl_remote_resource resource, sl_job job, sl_error *err)
{
    sl_pass *pass = self->pass;
    const sl_reply *reply = sl_lookup_job(pass, job, self->freshness.max_age_ms * FILE_INTERVALS);
    if (!reply)
        return -EINPROGRESS;
    if (reply->started_ms < self->freshness.not_before_ms) {
        sl_lookup_job(pass, job, sl_await_freshness(pass));
        return -EINPROGRESS;
    }
    int r = sl_reply_check(reply, err);
    if (r < 0)
        return r;
    if (!sl_json_at(reply->body, "digest"))
        return sl_error_set(err, -ENOENT, "%s", sl_or(sl_json_str(reply->body, "notAFile"), ""));
    *SL_PUSH(pass->arena, self->pins) = sl_pin_format(
        pass->arena, resource, (sl_pin){.digest = sl_json_str(reply->body, "digest")});
    return 0;
}

/* As in kustomize, a URL that may be either is a file if its server gives manifests for it. */
static int pin_one(pinning *self, const sl_repository *parent, sl_remote_resource resource,
                   sl_error *err)
{
    sl_pass *pass = self->pass;
    sl_remote_access access = {self->keyring, self->source_repos, parent};
    sl_repository *place = NULL;
    sl_error cause;
    if (resource.file &&
        sl_remote_resource_open(pass->arena, access, resource, true, &place, &cause) < 0 &&
        !resource.url)
        return sl_error_set(err, -EPERM, "%s", cause.text);
    if (!place)
        return pin_in_repository(self, access, resource, err);

    sl_job job = sl_repository_job(pass->arena, SL_JOB_FILE_DIGEST, place);
    sl_json_set_str(job.input, "url", resource.file);
    sl_json_set_bool(job.input, "mayBeABase", resource.url != NULL);
    const sl_reply *reply = sl_lookup_job(pass, job, 0);
    if (!reply || !sl_json_at(reply->body, "notAFile"))
        return pin_file(self, resource, job, err);

    int r = pin_in_repository(self, access, resource, err);
    /* The file may yet be published. */
    if (r < 0 && r != -EINPROGRESS && pin_file(self, resource, job, &cause) == -ENOENT)
        sl_error_prefix(err, "%s; and as a base", cause.text);
    return r;
}

/* It goes on past one that is not answered yet, so that all are looked up at once. */
static int pin_all(pinning *self, const sl_repository *parent, const json_t *remotes, sl_error *err)
{
    int code = 0;
    SL_JSON_EACH (entry, remotes) {
        sl_remote_resource resource = sl_remote_resource_from(entry);
        const char *key = sl_remote_resource_key(self->pass->arena, resource);
        if (json_object_get(self->seen, key))
            continue;
        if (json_object_size(self->seen) == SL_MAX_REMOTE_RESOURCES)
            return sl_error_set(err, -E2BIG,
                                "there are more than %d remote bases, files and charts",
                                SL_MAX_REMOTE_RESOURCES);
        json_object_set_new(self->seen, key, json_true());
        int r = pin_one(self, parent, resource, err);
        if (r < 0 && r != -EINPROGRESS)
            return sl_error_wrap(err, r, "%s", sl_or(sl_json_str(entry, "field"), ""));
        code = code ? code : r;
    }
    return code;
}

int sl_remotes_pin(sl_pass *pass, sl_remotes_query query, sl_revision *revision, sl_error *err)
{
    int r = sl_remotes_possible(pass, query, revision->id, err);
    if (r <= 0)
        return r;

    pinning self = {pass, query.freshness, sl_keyring(pass, query.project->name),
                    sl_project_source_repos(pass->arena, query.project), sl_pack(pass, "{}")};
    if (!sl_empty(revision->digest))
        *SL_PUSH(pass->arena, self.pins) = revision->digest;
    const json_t *urls = value_urls(pass->arena, query.source);
    r = json_array_size(urls) > 0 ? pin_all(&self, query.repository, urls, err)
                                  : pin_commit(&self, query.repository, revision->id,
                                               query.source->json, query.application, err);
    if (r == 0)
        revision->digest = sl_join(pass->arena, self.pins, " ");
    return r;
}
