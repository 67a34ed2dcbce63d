#include "domain/argocd_cm.h"

#include "base/json.h"

const json_t *sl_argocd_cm(sl_pass *pass)
{
    const sl_object *map =
        sl_get(pass, sl_ref_in_controller_namespace(pass, &sl_kind_config_map, SL_ARGOCD_CM));
    return map ? sl_json_at(map->json, "data") : NULL;
}
