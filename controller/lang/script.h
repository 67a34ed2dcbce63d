/* script.h: runs a Lua script on an object, as Argo CD runs its health checks.
 *
 * The interpreter is Lua 5.2, which is nearest to Argo CD's gopher-lua: every number is a double,
 * and there is `goto`. The functions of 5.1 that scripts use are added. A script gets a new state
 * each time, cannot reach files, programs or the real clock, and cannot catch the error of a limit.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

#define SL_SCRIPT_MAX_BYTES (256 * SL_KIB)
#define SL_SCRIPT_MAX_STEPS 2000000
#define SL_SCRIPT_MAX_MEMORY (32 * SL_MIB) /* in all: nothing is freed before the script ends */
#define SL_SCRIPT_MAX_STRING (2 * SL_MIB)
/* Steps cannot count what one instruction does, such as comparing two long strings. Only a script
 * that does much of that reaches this limit before the limit of steps. */
#define SL_SCRIPT_MAX_CPU_MS 500

typedef struct sl_script_input {
    const char *source;
    const json_t *object; /* the global `obj` */
    int64_t now_ms;       /* for os.time() and os.date() */
    bool only_compile;    /* to check its syntax */
} sl_script_input;

typedef struct sl_script_output {
    /* The members of the returned table that have a name and are strings, numbers or booleans.
     * NULL if the script returned nothing. */
    json_t *fields;
    int64_t steps;   /* SL_SCRIPT_MAX_STEPS if it was stopped at any limit */
    bool read_clock; /* its result may change with time alone */
} sl_script_output;

/* Fails with -E2BIG at a limit, and else with -EINVAL and a text such as "line 3: ...". *ret is set
 * on failure too, without fields. */
int sl_script_run(sl_arena *arena, sl_script_input input, sl_script_output *ret, sl_error *err);
