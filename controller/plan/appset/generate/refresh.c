#include "plan/appset/generate/refresh.h"

#include "api/argo.h"
#include "api/meta.h"

#define ANNOTATION SL_ARGOCD "application-set-refresh"
#define MEMO "refreshSince"

int64_t appset_refresh_since(sl_pass *pass)
{
    if (!sl_annotation(pass->self->json, ANNOTATION))
        json_object_del(pass->memo, MEMO);
    else if (!sl_json_int(pass->memo, MEMO))
        sl_json_set_int(pass->memo, MEMO, pass->now_ms);
    return sl_json_int(pass->memo, MEMO);
}

void appset_refresh_end(sl_pass *pass)
{
    if (!appset_refresh_since(pass))
        return;
    /* It may be back by the next pass, and is then a new wish. */
    json_object_del(pass->memo, MEMO);
    sl_patch(pass, pass->self,
             sl_pack(pass, "{s:{s:{s:n}}}", "metadata", "annotations", ANNOTATION));
}
