#include "plan/appset/generate/refresh.h"

#include "api/argo.h"
#include "api/meta.h"

#define ANNOTATION SL_ARGOCD "application-set-refresh"

SL_MEMO_SLOT(annotation_seen_ms, int64_t, NULL)

int64_t appset_refresh_since(sl_pass *pass)
{
    int64_t *since_ms = annotation_seen_ms(pass);
    if (!sl_annotation(pass->self->json, ANNOTATION))
        *since_ms = 0;
    else if (!*since_ms)
        *since_ms = pass->now_ms;
    return *since_ms;
}

void appset_refresh_end(sl_pass *pass)
{
    if (!appset_refresh_since(pass))
        return;
    /* If the annotation is there again at the next pass, it is a new request. */
    *annotation_seen_ms(pass) = 0;
    sl_begin_independent_writes(pass);
    sl_patch(pass, pass->self,
             sl_pack(pass, "{s:{s:{s:n}}}", "metadata", "annotations", ANNOTATION));
}
