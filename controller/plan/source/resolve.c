#include "plan/source/resolve.h"

#include "domain/remote_resource.h"
#include "plan/source/remotes.h"

static int resolve_one(sl_pass *pass, sl_remotes_query query, sl_revision *ret, sl_error *err)
{
    const sl_source *source = query.source;
    sl_repository *repository = NULL;
    int r = sl_repository_find(pass, source->url, source->chart, query.project, &repository, err);
    if (r == 0)
        r = sl_source_resolve(pass, source, repository, query.freshness, ret, err);
    if (r < 0)
        return r;
    query.repository = repository;
    return query.application ? sl_remotes_pin(pass, query, ret, err)
                             : sl_remotes_possible(pass, query, ret->id, err);
}

int sl_sources_resolve_for(sl_pass *pass, const char *application, sl_sources sources,
                           const sl_project *project, int64_t not_before_ms, sl_revisions *ret,
                           sl_error *err)
{
    sl_remotes_query query = {application, project,
                              .freshness = {pass->settings->chart_interval_ms, not_before_ms}};
    sl_revisions revisions = {0};
    bool waiting = false, each_must_ask = false;
    SL_EACH (source, sources) {
        query.source = source;
        int r = resolve_one(pass, query, SL_PUSH(pass->arena, revisions), err);
        if (r < 0 && r != -EINPROGRESS)
            return sl_error_wrap(err, r, "%s", source->field);
        waiting |= r == -EINPROGRESS;
        each_must_ask |= r > 0;
    }
    if (waiting)
        return -EINPROGRESS;
    *ret = revisions;
    return each_must_ask;
}

int sl_sources_resolve(sl_pass *pass, sl_sources sources, const sl_project *project,
                       int64_t not_before_ms, sl_revisions *ret, sl_error *err)
{
    return sl_sources_resolve_for(pass, pass->self->ref.name, sources, project, not_before_ms, ret,
                                  err);
}

sl_sources sl_sources_at(sl_arena *arena, sl_sources sources, sl_revisions revisions)
{
    sl_sources wanted = {.plural = sources.plural};
    SL_EACH (source, sources) {
        sl_source *copy = SL_PUSH(arena, wanted);
        *copy = *source;
        if (revisions.count > 0)
            copy->target_revision = revisions.items[wanted.count - 1].id;
    }
    return wanted;
}

sl_revisions sl_revisions_without_pins(sl_arena *arena, sl_revisions revisions)
{
    sl_revisions plain = {0};
    SL_EACH (revision, revisions)
        *SL_PUSH(arena, plain) = (sl_revision){
            revision->id, sl_digest_without_pins(arena, revision->digest), revision->version};
    return plain;
}
