/* source.h: where an Application's manifests come from, and which exact revision that is. */
#pragma once

#include "api/field.h"
#include "domain/repository.h"

typedef enum sl_source_type {
    SL_SOURCE_GIT,
    SL_SOURCE_HELM,    /* https://host, and chart */
    SL_SOURCE_OCI,     /* host/path, and chart */
    SL_SOURCE_OCI_URL, /* oci://host/path/chart */
} sl_source_type;

typedef struct sl_source {
    sl_source_type type;
    const char *url;             /* repoURL, as written */
    const char *chart, *path;    /* either may be NULL */
    const char *target_revision; /* "HEAD" for Git unless it is given */
    const char *ref;             /* the name by which other sources read its files, or NULL */
    const char *field;           /* "spec.sources[1]" */
    json_t *json;                /* as written */
} sl_source;

typedef struct sl_sources {
    sl_source *items;
    size_t count;
    bool plural; /* written as `sources`, so that status and operations say `revisions` too */
} sl_sources;

/* Reads `sources`, or else `source`, of an Application's spec, an operation's sync or a status
 * entry. Errors stay in the field; there is at least one source unless there is an error. */
sl_sources sl_sources_parse(sl_field *holder);

typedef struct sl_revision {
    /* As Argo CD reports it: a commit, a chart's version, or for SL_SOURCE_OCI_URL a digest. */
    const char *id;
    /* Of a chart's content, since a version can be pushed again. "" for Git. The pins of what the
     * source takes from elsewhere follow, as in domain/remote_resource.h. */
    const char *digest;
    const char *version; /* of a chart, for people; "" if it is not known */
} sl_revision;

/* One for each source, in order. */
typedef SL_LIST(sl_revision) sl_revisions;

typedef struct sl_freshness {
    int64_t max_age_ms;    /* between looks */
    int64_t not_before_ms; /* answers from before then do not count; 0 takes any */
} sl_freshness;

/* For a lookup whose answer is from before `not_before_ms`: the maximum age with which to ask for
 * it again. The object is woken until then. */
int64_t sl_await_freshness(sl_pass *pass);

/* Finds out by a lookup what the source's targetRevision means now in its repository, which is from
 * sl_repository_find(). Fails with -EINPROGRESS until it is answered. */
int sl_source_resolve(sl_pass *pass, const sl_source *source, const sl_repository *repository,
                      sl_freshness freshness, sl_revision *ret, sl_error *err);

/* Set `source` or `sources`, and `revision` or `revisions`, of a status entry. */
void sl_sources_write(json_t *holder, sl_sources sources);
void sl_revisions_write(json_t *holder, sl_sources sources, sl_revisions revisions);

/* [{repoURL, chart, targetRevision, revision}], as a set's status.release.versions has them. */
json_t *sl_sources_versions(sl_arena *arena, sl_sources sources, sl_revisions revisions);
