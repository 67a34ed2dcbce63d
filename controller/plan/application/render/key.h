/* key.h: what a render is of, from a spec or from the status. */
#pragma once

#include "plan/application/app.h"

typedef struct app_render_key {
    const char *id;      /* a digest of the sources and their revisions */
    const char *place;   /* a digest of the destination */
    const char *digests; /* of the sources' content; "" if they are not known */
} app_render_key;

app_render_key app_render_key_of(const app_context *app, sl_sources sources,
                                 sl_revisions revisions);
/* Of the last sync that got as far as its manifests; with none, a key that no render has. The
 * status does not say where that was, so the place is the spec's. */
app_render_key app_render_key_synced(const app_context *app);
/* Of what status.sync calls Synced, likewise. */
app_render_key app_render_key_in_sync(const app_context *app);

/* Whether `key` asks for the render of `other`. A key without digests takes any. */
bool app_render_key_asks_for(app_render_key key, app_render_key other);
