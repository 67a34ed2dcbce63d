#include "plan/replicaset/sizing.h"
#include "support/check.h"

static const struct split_row {
    const char *name;
    int64_t replicas, weight, surge;
    sl_split_sizes want;
} splits[] = {
    {"an extra pod gives a nearer share", 10, 25, 3, {3, 8}},
    {"without surge a half rounds up", 10, 25, 0, {3, 7}},
    {"a small weight still gets a pod", 10, 5, 3, {1, 10}},
    {"a large weight leaves a stable pod", 10, 99, 0, {9, 1}},
    {"a half does not round up to all the pods", 10, 95, 0, {9, 1}},
    {"half of an odd number", 3, 50, 1, {2, 2}},
    {"one replica with surge", 1, 10, 1, {1, 1}},
    {"one replica without surge stays", 1, 10, 0, {0, 1}},
    {"one replica without surge moves", 1, 50, 0, {1, 0}},
    {"nothing at weight 0", 4, 0, 1, {0, 4}},
    {"everything at weight 100", 4, 100, 1, {4, 0}},
    {"no replicas", 0, 50, 1, {0, 0}},
    {"the largest count", INT32_MAX, 50, 0, {1073741824, 1073741823}},
};

static void check_split(void **state)
{
    const struct split_row *row = *state;
    sl_split_sizes got = sl_split_for((sl_bounds){row->replicas, row->surge, 1}, row->weight);
    assert_int_equal(got.current, row->want.current);
    assert_int_equal(got.stable, row->want.stable);
}

/* A group is {requested, existing, available, target, retired}. */
static const struct resize_row {
    const char *name;
    sl_bounds bounds;
    sl_pod_group old, canary, stable;
    int64_t want[3];
} resizes[] = {
    {"shrinks first when that lets it grow once",
     {10, 3, 2},
     {0},
     {0, 0, 0, 5},
     {10, 10, 10, 5},
     {0, 0, 8}},
    {"grows into the room that was freed", {10, 3, 2}, {0}, {0, 0, 0, 5}, {8, 8, 8, 5}, {0, 5, 8}},
    {"does both when the surge is enough",
     {10, 3, 2},
     {0},
     {0, 0, 0, 3},
     {10, 10, 10, 7},
     {0, 3, 8}},
    {"waits for the canary's pods", {10, 3, 2}, {0}, {5, 5, 0, 5}, {8, 8, 8, 5}, {0, 5, 8}},
    {"then finishes", {10, 3, 2}, {0}, {5, 5, 5, 5}, {8, 8, 8, 5}, {0, 5, 5}},
    {"pods that are being deleted do not count",
     {4, 1, 0},
     {0},
     {2, 2, 2, 0},
     {2, 4, 4, 4},
     {0, 2, 2}},
    {"an abort drops broken pods at once",
     {4, 1, 0},
     {0},
     {3, 3, 0, 0, true},
     {2, 2, 2, 4},
     {0, 0, 2}},
    {"an abort keeps pods that are needed",
     {4, 1, 0},
     {0},
     {3, 3, 3, 0, true},
     {1, 1, 1, 4},
     {0, 3, 2}},
    {"a broken stable is not dropped for nothing",
     {4, 1, 0},
     {0},
     {0, 0, 0, 4},
     {4, 4, 0, 0},
     {0, 1, 4}},
    {"a replaced canary goes first",
     {4, 1, 1},
     {2, 2, 2, 0, true},
     {0, 0, 0, 2},
     {2, 2, 2, 2},
     {1, 0, 2}},
    {"fewer replicas cut what serves nobody",
     {4, 2, 0},
     {0},
     {6, 6, 0, 4},
     {4, 4, 4, 0},
     {0, 2, 4}},
    {"the stable pods grow first", {8, 0, 1}, {0}, {1, 1, 1, 2}, {3, 3, 3, 7}, {0, 1, 7}},
};

static void check_resize(void **state)
{
    struct resize_row row = *(const struct resize_row *)*state;
    sl_pod_group *groups[] = {&row.old, &row.canary, &row.stable};
    sl_groups_resize(row.bounds, groups, 3, true);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(groups[i]->next, row.want[i]);
}

/* Pods appear and become available only when nothing else can happen, which is the slowest order.
 */
static void travel(sl_bounds bounds, sl_pod_group *canary, sl_pod_group *stable, int64_t weight)
{
    sl_split_sizes sizes = sl_split_for(bounds, weight);
    canary->target = sizes.current;
    stable->target = sizes.stable;
    sl_pod_group *groups[] = {canary, stable};
    for (int turn = 0; canary->available != sizes.current || stable->available != sizes.stable;
         turn++) {
        assert_true(turn < 200);
        sl_groups_resize(bounds, groups, 2, true);
        assert_true(canary->next + stable->next <= bounds.replicas + bounds.surge);
        assert_true(sl_group_serving(canary) + sl_group_serving(stable) >=
                    bounds.replicas - bounds.unavailable);
        bool idle = canary->next == canary->requested && stable->next == stable->requested;
        for (size_t i = 0; i < 2; i++) {
            groups[i]->available = idle ? groups[i]->next : sl_group_serving(groups[i]);
            groups[i]->requested = groups[i]->existing = groups[i]->next;
        }
    }
}

static void every_weight_is_reached_within_the_bounds(void **state)
{
    (void)state;
    for (int64_t replicas = 0; replicas <= 12; replicas++)
        for (int64_t limits = 0; limits < 16; limits++)
            for (int64_t weight = 0; weight <= 100; weight++) {
                sl_bounds bounds = sl_bounds_for(replicas, (sl_int_or_percent){limits / 4},
                                                 (sl_int_or_percent){limits % 4});
                sl_pod_group canary = {0}, stable = {replicas, replicas, replicas};
                travel(bounds, &canary, &stable, weight);
                travel(bounds, &canary, &stable, 100 - weight);
                travel(bounds, &canary, &stable, weight % 2 ? 0 : 100);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_weight_is_reached_within_the_bounds)};
    return RUN_ROWS(splits, check_split) + RUN_ROWS(resizes, check_resize) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
