/* The garbage collector cannot delete the stored renders of an Application in another namespace. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/application.h"
#include "plan/application/render/store.h"

const sl_kind sl_kind_unowned_render = {"v1",
                                        "Secret",
                                        "secrets",
                                        .namespaced = true,
                                        .by_namespace = true,
                                        .metadata_only = true,
                                        .selector = APP_RENDER_LABEL "=" APP_RENDER_UNOWNED};

void sl_application_sweep_render(sl_pass *pass)
{
    sl_strings place =
        sl_split(pass->arena, sl_annotation(pass->self->json, APP_RENDER_APPLICATION), '/');
    if (place.count != 2)
        return;
    sl_ref ref = {NULL, &sl_kind_application, place.items[0], place.items[1]};
    if (!sl_unwatchable(pass, ref) && !sl_get(pass, ref))
        sl_delete(pass, pass->self);
}
