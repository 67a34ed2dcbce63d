#include "domain/command_log.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/annotation_list.h"

#define MAX_WORDS_BYTES 256

static const sl_annotation_list commands = {SL_COMMANDS_ANNOTATION, 50, 16 * SL_KIB};

sl_logged_commands sl_command_log_read(sl_arena *arena, const json_t *object)
{
    sl_logged_commands all = {0};
    json_t *stored = sl_annotation_list_read(arena, object, &commands);
    SL_JSON_EACH (item, stored)
        if (sl_json_str(item, "command"))
            *SL_PUSH(arena, all) = (sl_logged_command){
                sl_json_time(item, "time"), sl_json_str(item, "command"), sl_json_str(item, "user"),
                sl_json_str(item, "reason"), sl_json_time(item, "releaseStartedAt")};
    return all;
}

bool sl_logged_command_is(const sl_logged_command *logged, const char *verb)
{
    const char *rest = sl_skip_prefix(logged->command, verb);
    return rest && (*rest == '\0' || *rest == ' ');
}

sl_logged_command sl_command_log_pause(sl_arena *arena, const json_t *object)
{
    /* A set stays paused through an abort. */
    bool abort_resumes = sl_equal(sl_json_str(object, "kind"), sl_kind_rollout.name);
    sl_logged_command pause = {0};
    sl_logged_commands all = sl_command_log_read(arena, object);
    SL_EACH (logged, all) {
        if (sl_logged_command_is(logged, "pause"))
            pause = *logged;
        else if (sl_logged_command_is(logged, "promote") ||
                 (abort_resumes && sl_logged_command_is(logged, "abort")))
            pause = (sl_logged_command){0};
    }
    return pause;
}

int64_t sl_release_started_ms(const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    const int64_t times[] = {sl_json_time(status, "duration", "rolloutStartedAt"),
                             sl_json_time(status, "operationState", "startedAt"),
                             sl_json_time(status, "release", "startedAt"),
                             sl_json_time(status, "release", "rollback", "startedAt")};
    int64_t latest_ms = 0;
    for (size_t i = 0; i < SL_COUNT(times); i++)
        latest_ms = SL_MAX(latest_ms, times[i]);
    return latest_ms;
}

void sl_command_log_add(sl_pass *pass, sl_logged_command logged)
{
    sl_arena *arena = pass->arena;
    json_t *item = sl_pack(pass, "{}");
    sl_json_set_time(item, "time", logged.time_ms);
    sl_json_set_str(item, "command", sl_arena_clip(arena, logged.command, MAX_WORDS_BYTES));
    sl_json_set_str(item, "user", sl_arena_clip(arena, logged.user, MAX_WORDS_BYTES));
    sl_json_set_str(item, "reason", logged.reason);
    sl_json_set_time(item, "releaseStartedAt", logged.release_started_ms);

    json_t *draft = sl_annotations_draft(pass);
    json_t *items = sl_annotation_list_read(arena, draft, &commands);
    json_array_append(items, item);
    sl_annotation_list_write(arena, draft, &commands, items);
    sl_annotations_save(pass, draft);
}
