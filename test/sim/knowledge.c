#include "knowledge.h"

#include "api/meta.h"
#include "base/text.h"

typedef struct delivery {
    const json_t *object;
    int64_t at_ms;
    const struct delivery *earlier; /* of an older version */
} delivery;

void sim_tell(world *w, const json_t *body)
{
    SL_JSON_EACH (item, sl_json_at(body, "items"))
        sim_tell(w, item);
    if (!sl_one_of(sl_json_str(body, "kind"), SL_STRINGS("ReplicaSet", "Deployment", "Lease")))
        return;
    const delivery *last = sl_map_get(&w->deliveries, sl_uid(body));
    if (last && sl_version(last->object) >= sl_version(body))
        return;
    delivery *added = SL_NEW(&w->arena, delivery, 1);
    *added = (delivery){body, w->now_ms, last};
    sl_map_put(&w->deliveries, sl_uid(body), added);
}

const json_t *sim_known(const world *w, const json_t *object, int64_t before_ms)
{
    const delivery *found = object ? sl_map_get(&w->deliveries, sl_uid(object)) : NULL;
    while (found && found->at_ms >= before_ms)
        found = found->earlier;
    return found ? found->object : NULL;
}
