/* resolve.h: all that an Application's sources mean now. */
#pragma once

#include "plan/source/source.h"

/* Resolves all the sources of the pass's Application at once, with their pins, again at every
 * --chart-interval. Errors begin with the source's field. */
int sl_sources_resolve(sl_pass *pass, sl_sources sources, const sl_project *project,
                       int64_t not_before_ms, sl_revisions *ret, sl_error *err);

/* The same for the Application of that name. With NULL, it is for all Applications that share the
 * sources' URLs, revisions and sl_remotes_scope_of(), and returns 1 if each must ask for itself. */
int sl_sources_resolve_for(sl_pass *pass, const char *application, sl_sources sources,
                           const sl_project *project, int64_t not_before_ms, sl_revisions *ret,
                           sl_error *err);

/* The sources to resolve in order to get those revisions. With no revisions, the same sources. */
sl_sources sl_sources_at(sl_arena *arena, sl_sources sources, sl_revisions revisions);

/* As they were stored before there were pins. */
sl_revisions sl_revisions_without_pins(sl_arena *arena, sl_revisions revisions);
