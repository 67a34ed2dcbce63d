/* result.h: puts the changes of Applications together, each change once. docs/diff.md has the
 * format. */
#pragma once

#include "base/arena.h"

/* The draft of a result is JSON, so that the memo can keep it. A new reference. */
json_t *diff_draft_new(void);

/* `change` is {objects, hooks, kept}. `namespace` is the Application's destination, or NULL. */
void diff_draft_add(sl_arena *arena, json_t *draft, const char *application, const char *namespace,
                    const json_t *change);

/* `list` is "errors" or "skipped". */
void diff_draft_note(sl_arena *arena, json_t *draft, const char *list, const char *application,
                     const char *message);

json_t *diff_draft_finish(sl_arena *arena, const json_t *draft);
