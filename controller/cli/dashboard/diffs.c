#include "cli/dashboard/diffs.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/diff/client.h"

#define MAX_DIFFS 16

typedef struct awaited {
    sl_diff_request *request;
    int64_t asked_ms;
} awaited;

static void drop(sl_diffs *diffs, const char *id)
{
    SL_AUTO_FREE awaited *diff = sl_map_remove(&diffs->by_id, id);
    sl_diff_cancel(diff->request);
}

int sl_diffs_get(sl_diffs *diffs, sl_session *session, const char *id, sl_ref object,
                 const char *to, json_t **ret, sl_error *err)
{
    awaited *diff = sl_map_get(&diffs->by_id, id);
    if (!diff && diffs->by_id.count >= MAX_DIFFS)
        return sl_error_set(err, -EBUSY, "%d diffs are under way; try again later", MAX_DIFFS);
    if (!diff) {
        diff = sl_alloc(sizeof *diff);
        diff->request = sl_diff_ask(session, object, to);
        sl_map_put(&diffs->by_id, id, diff);
    }
    diff->asked_ms = sl_monotonic_ms();
    int r = sl_diff_poll(diff->request, ret, err);
    if (r != -EINPROGRESS)
        drop(diffs, id);
    return r;
}

void sl_diffs_drop_idle(sl_diffs *diffs, int64_t ms)
{
    SL_MAP_EACH (entry, &diffs->by_id)
        if (sl_monotonic_ms() - ((awaited *)entry->value)->asked_ms >= ms)
            drop(diffs, entry->key);
    if (!diffs->by_id.count)
        sl_map_done(&diffs->by_id, NULL);
}
