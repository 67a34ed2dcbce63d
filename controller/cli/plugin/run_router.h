/* run_router.h: `sluice plugin run` for a router. */
#pragma once

#include "cli/plugin/routing.h"

/* clang-format off */
#define SL_ROUTER_RUN_FLAGS                                                                        \
    {"weight", 0, "N", "For a router: the canary's weight", "20"},                                 \
    {"header-route", 0, "YAML", "For a router: the body of a setHeaderRoute step; may be repeated"}, \
    {"mirror-route", 0, "YAML", "For a router: the body of a setMirrorRoute step; may be repeated"}, \
    {"experiment", 0, "SERVICE=WEIGHT", "For a router: an experiment's share; may be repeated"}
/* clang-format on */

/* Asks for the split that the flags give, and with --abort for the way back. Prints the changes to
 * the objects, and returns an exit code. */
int sl_run_router(sl_routing *routing, int64_t timeout_ms);
