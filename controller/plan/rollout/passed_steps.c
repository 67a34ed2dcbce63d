#include "plan/rollout/passed_steps.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

#define BEFORE_HASH "Steps that "
#define AFTER_HASH " has passed: "

rollout_passed_steps rollout_passed_steps_parse(const char *message, const char *hash,
                                                bool complete)
{
    const char *next =
        sl_skip_prefix(sl_skip_prefix(sl_skip_prefix(message, BEFORE_HASH), hash), AFTER_HASH);
    rollout_passed_steps record = {.complete = next && complete};
    while (next && isdigit((unsigned char)*next)) {
        char *end = NULL;
        unsigned long first = strtoul(next, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t step = SL_MAX(first, 1); step <= SL_MIN(last, ROLLOUT_MAX_STEPS); step++)
            record.passed[step - 1] = true;
        next = sl_skip_prefix(end, ", ");
    }
    return record;
}

const char *rollout_passed_steps_format(sl_arena *arena, const rollout_passed_steps *record,
                                        const char *hash, size_t index)
{
    sl_strings ranges = {0};
    for (size_t first = 0; first < index; first++) {
        if (!record->passed[first])
            continue;
        size_t last = first;
        while (last + 1 < index && record->passed[last + 1])
            last++;
        *SL_PUSH(arena, ranges) = last == first
                                      ? sl_arena_format(arena, "%zu", first + 1)
                                      : sl_arena_format(arena, "%zu-%zu", first + 1, last + 1);
        first = last;
    }
    if (!ranges.count && !record->complete)
        return NULL;
    return sl_arena_format(arena, BEFORE_HASH "%s" AFTER_HASH "%s", hash,
                           sl_or(sl_join(arena, ranges, ", "), "none"));
}
