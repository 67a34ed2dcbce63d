#include "io/deadline.h"

#include <stdatomic.h>

#include "base/clock.h"

bool sl_flag_is_set(void *flag)
{
    return *(atomic_bool *)flag;
}

sl_deadline sl_deadline_within(sl_deadline deadline, int64_t ms)
{
    int64_t at_ms = sl_monotonic_ms() + ms;
    if (!deadline.at_ms || at_ms < deadline.at_ms)
        deadline.at_ms = at_ms;
    return deadline;
}

int sl_deadline_check(const sl_deadline *deadline, sl_error *err)
{
    if (deadline->cancelled && deadline->cancelled(deadline->userdata))
        return sl_error_set(err, -ECANCELED, "cancelled");
    if (deadline->at_ms && sl_monotonic_ms() >= deadline->at_ms)
        return sl_error_set(err, -ETIMEDOUT, "timed out");
    return 0;
}
