/* remotes.h: pins what a source's kustomizations and value files take from elsewhere, so that every
 * wave of a release and its rollback get the same content. See domain/remote_resource.h.
 *
 * A job finds what a commit names, once. Each thing is then followed by the same shared lookups as
 * a source is. A commit that names nothing costs one job for all of its Applications. */
#pragma once

#include "plan/source/source.h"

/* Where a source may name something remote. */
typedef enum sl_remotes_scope {
    SL_REMOTES_NOWHERE,
    SL_REMOTES_IN_COMMIT,
    SL_REMOTES_IN_SPEC, /* and for a kustomization, in the commit */
} sl_remotes_scope;

sl_remotes_scope sl_remotes_scope_of(sl_arena *arena, const sl_source *source);

/* A source, as one Application has it. */
typedef struct sl_remotes_query {
    const char *application; /* its name, which may choose a file of overrides */
    const sl_project *project;
    const sl_source *source;
    const sl_repository *repository;
    sl_freshness freshness;
} sl_remotes_query;

/* Both fail with -EINPROGRESS until they are answered. */

/* 0 if no source of that scope has pins at that commit, and 1 if some may. */
int sl_remotes_possible(sl_pass *pass, sl_remotes_query query, const char *commit, sl_error *err);
/* Adds to the revision's digest the source's pins as they are now. */
int sl_remotes_pin(sl_pass *pass, sl_remotes_query query, sl_revision *revision, sl_error *err);
