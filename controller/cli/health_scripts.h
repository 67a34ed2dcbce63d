/* health_scripts.h: the flag --health-scripts, of the controller and of `sluice health`. */
#pragma once

#include "base/json.h"
#include "cli/subcommand.h"

#define SL_HEALTH_SCRIPTS_FLAG                                                                     \
    {                                                                                              \
        "health-scripts", 0, "FOLDER", "Lua health checks, laid out as GROUP/KIND/health.lua"      \
    }

/* Reads the folder into a table for plan/application/health/script.h, in the arena of `args`. *ret
 * is NULL without the flag. Returns an exit code. */
int sl_read_health_scripts(const sl_args *args, const json_t **ret);
