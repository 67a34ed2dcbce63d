/* command.h: a person's command, such as `sluice promote`. The command line runs it as one pass
 * over the object, sends the writes, and runs it again if they met a conflict. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

typedef enum sl_command_verb {
    SL_COMMAND_PROMOTE,
    SL_COMMAND_PAUSE,
    SL_COMMAND_ABORT,
    SL_COMMAND_RETRY,
    SL_COMMAND_UNDO,
    SL_COMMAND_RESTART,
    SL_COMMAND_SYNC,
} sl_command_verb;

typedef struct sl_command {
    sl_command_verb verb;
    bool full;           /* promote: skip all that remains */
    bool prune;          /* sync: delete what the source no longer has */
    int64_t to_revision; /* undo: 0 for the one before the current */
} sl_command;

/* Lists the writes that carry the command out, or says why it does not apply to the object. */
typedef int sl_command_fn(sl_pass *pass, const sl_command *command, sl_error *err);
