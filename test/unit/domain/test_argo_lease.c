#include "api/meta.h"
#include "base/clock.h"
#include "domain/argo_lease.h"
#include "support/scene.h"

#define HELD                                                                                       \
    "{items: [{metadata: {name: lock, namespace: shop}, spec: {holderIdentity: argo_1, "           \
    "leaseDurationSeconds: 15, renewTime: '2026-01-05T12:00:00Z'}}]}"
#define NONE "{items: []}"

typedef struct poll {
    int64_t after_ms;
    const char *leases; /* or NULL, and then it fails with `code`, or hangs */
    int code;
} poll;

static const struct row {
    const char *name;
    poll polls[3];
    bool yields;
} rows[] = {
    {"yields until the first answer", {{0}}, true},
    {"acts when there is no Lease", {{0, NONE}}, false},
    {"yields to a Lease that is held", {{0, HELD}}, true},
    {"acts once a poll finds the Lease expired", {{0, HELD}, {20 * SL_SECOND, HELD}}, false},
    {"a failed poll does not end a Lease", {{0, HELD}, {SL_SECOND, NULL, -EIO}}, true},
    {"an outage does not end a Lease",
     {{0, HELD}, {0, NULL, -EIO}, {SL_HOUR, NULL, -ETIMEDOUT}},
     true},
    {"a poll that hangs does not end a Lease", {{0, HELD}, {30 * SL_SECOND}}, true},
    {"a right that is withdrawn does not end a Lease", {{0, HELD}, {0, NULL, -EACCES}}, true},
    {"a failed poll does not stop Sluice when there was no Lease",
     {{0, NONE}, {0, NULL, -EIO}},
     false},
    {"yields while no poll has ever succeeded", {{0, NULL, -EIO}}, true},
    {"acts when it may not list Leases at all", {{0, NULL, -EACCES}, {0, NULL, -EACCES}}, false},
};

static bool yielded;

static void plan(sl_pass *pass)
{
    yielded = sl_yields_to_argo(pass);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_rollout, "{metadata: {name: web}}");
    scene_plan(&s, plan, &sl_kind_rollout, "web");
    for (size_t i = 0; i < SL_COUNT(row->polls); i++) {
        const poll *next = &row->polls[i];
        const sl_async_call *call = &s.pass.calls.items[s.pass.calls.count - 1];
        s.now_ms += next->after_ms;
        if (next->leases)
            scene_answer(&s, call, next->leases);
        else if (next->code)
            scene_refuse(&s, call, next->code, "no");
        scene_plan(&s, plan, &sl_kind_rollout, "web");
    }
    assert_int_equal(yielded, row->yields);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
