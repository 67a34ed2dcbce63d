#include "domain/next_step.h"

#include <string.h>

#include "base/text.h"

#define OPENING ". To "
#define COMMAND_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./ "

const char *sl_with_next_step(sl_arena *arena, const char *message, sl_next_step next)
{
    return next.command ? sl_arena_format(arena, "%s" OPENING "%s: %s", sl_or(message, ""),
                                          next.purpose, next.command)
                        : message;
}

const char *sl_take_next_step(sl_arena *arena, const char *message, sl_next_step *ret)
{
    const char *start = NULL;
    for (const char *at = message; at && (at = strstr(at, OPENING)); at++)
        start = at;
    const char *purpose = sl_skip_prefix(start, OPENING);
    const char *colon = purpose ? strstr(purpose, ": ") : NULL;
    if (!colon || !sl_skip_prefix(colon, ": sluice "))
        return message;
    const char *command = colon + 2;
    size_t length = strspn(command, COMMAND_CHARACTERS);
    const char *rest = command + length;
    /* Another clause may have been added since. A message that was clipped ends in dots. */
    if ((*rest && !sl_skip_prefix(rest, "; ")) || rest[-1] == '.')
        return message;
    *ret = (sl_next_step){sl_arena_strndup(arena, purpose, (size_t)(colon - purpose)),
                          sl_arena_strndup(arena, command, length)};
    return sl_arena_format(arena, "%.*s%s", (int)(start - message), message, rest);
}
