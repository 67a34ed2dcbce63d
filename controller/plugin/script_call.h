/* script_call.h: turns a call of plugin.proto into a script's argument and input, and what the
 * script did into the reply. docs/script-plugins.md describes both. No I/O. */
#pragma once

#include "base/arena.h"
#include "plugin/method.h"

/* The files that a script may write. */
typedef enum sl_script_file {
    SL_SCRIPT_STATUS,
    SL_SCRIPT_OUTPUTS,
    SL_SCRIPT_REQUEUE,
    SL_SCRIPT_FILE_COUNT,
} sl_script_file;

/* By file: the variable that holds its path. It ends with NULL. */
extern const char *const sl_script_variables[];

/* All of its text is UTF-8. */
typedef struct sl_script_result {
    int status;            /* of its exit, or -1 if a signal ended it */
    const char *how;       /* "exited with status 3: LAST LINE" */
    const char *last_line; /* of its standard output, or NULL */
    bool last_line_cut;
    const char *last_error;                  /* the last line of its standard error, or NULL */
    json_t *log;                             /* the last lines of both, or NULL */
    json_t *printed;                         /* the first lines of its standard output, or NULL */
    const char *files[SL_SCRIPT_FILE_COUNT]; /* their contents; NULL if it wrote none */
} sl_script_result;

/* The script's first argument. NULL for a call that scripts do not get, whose reply is empty. */
const char *sl_script_verb(const sl_method *method);

/* The request as a script gets it. It lives in the arena. */
json_t *sl_script_input(sl_arena *arena, const sl_method *method, json_t *request);

/* The reply as message.h takes it, yet to be checked and redacted. It lives in the arena. An error
 * may quote result->how, but nothing else that the script wrote. */
int sl_script_reply(sl_arena *arena, const sl_method *method, const json_t *input,
                    const sl_script_result *result, json_t **ret, sl_error *err);
