#include "plan/notify/wait.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/rollout_pause.h"

sl_person_wait sl_person_wait_of_rollout(sl_arena *arena, const json_t *rollout)
{
    const char *hash = sl_json_str(rollout, "status", "currentPodHash");
    if (sl_equal(hash, sl_json_str(rollout, "status", "stableRS")))
        return (sl_person_wait){0};
    sl_rollout_words words = sl_rollout_words_of(arena, rollout);
    return words.command ? (sl_person_wait){words.message, words.command, hash}
                         : (sl_person_wait){0};
}
