#include "plan/rollout/history_limit.h"

static bool is_earlier(const sl_replica_set *set, const rollout_status *status)
{
    return set->object && !sl_equal(set->hash, status->current_hash) &&
           !sl_equal(set->hash, status->stable_hash);
}

bool rollout_history_drops(sl_replica_sets sets, const sl_replica_set *set,
                           const rollout_status *status, int64_t revisions_kept)
{
    int64_t younger = 0;
    for (size_t i = set->position + 1; i < sets.count; i++)
        younger += is_earlier(&sets.items[i], status);
    return is_earlier(set, status) && younger >= revisions_kept && !set->requested;
}
