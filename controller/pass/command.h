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
    SL_COMMAND_ROLLBACK,
} sl_command_verb;

/* What one promotion does: it ends a hold, or it passes one step or gate. */
typedef struct sl_promotion {
    bool resume;         /* it ends a person's pause, and passes nothing */
    size_t wave, step;   /* from 1. A gate is a step of its wave, and a Rollout has no wave. */
    const char *release; /* differs between releases; optional in a command */
    const char *where;   /* how the release stands, as a clause; not read in a command */
} sl_promotion;

static inline bool sl_promotion_exists(const sl_promotion *promotion)
{
    return promotion->resume || promotion->step;
}

/* Fails with -EBUSY unless the promotion that a command names is the one that is due. */
int sl_promotion_check(const sl_promotion *named, const sl_promotion *due, sl_error *err);

typedef struct sl_command {
    sl_command_verb verb;
    bool full;           /* promote: skip all that remains */
    bool prune;          /* sync: delete what the source no longer has */
    bool as_compared;    /* sync: the revisions in status.sync, even if the source has moved on */
    int64_t to_revision; /* undo: 0 for the one before the current */
    sl_promotion only;   /* promote: if it exists, do that or nothing */
    const char *to;      /* rollback: the id of a release that is kept */
    bool unnamed; /* rollback: Sluice chose `to`, so one that is refused fails with -EALREADY */
    const char *user, *reason; /* for the record; either may be NULL */
    /* Optional. Set to a constant clause if the command does something that its verb does not say.
     */
    const char **effect;
} sl_command;

/* Lists the writes that carry the command out, or says why it does not apply to the object. */
typedef int sl_command_fn(sl_pass *pass, const sl_command *command, sl_error *err);

/* "sluice VERB rollout/cart -n shop", for self. */
const char *sl_command_for_self(sl_pass *pass, const char *verb);
