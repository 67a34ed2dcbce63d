/* subcommands.h: every subcommand of `sluice`, in the order that help lists them. */
#pragma once

#include "cli/subcommand.h"

/* clang-format off */
#define SL_SUBCOMMANDS(X) \
    X(sl_status_command) \
    X(sl_diff_command) \
    X(sl_history_command) \
    X(sl_dashboard_command) \
    X(sl_promote_command) \
    X(sl_pause_command) \
    X(sl_abort_command) \
    X(sl_retry_command) \
    X(sl_rollback_command) \
    X(sl_undo_command) \
    X(sl_restart_command) \
    X(sl_sync_command) \
    X(sl_lint_command) \
    X(sl_health_command) \
    X(sl_chart_list_command) \
    X(sl_chart_resolve_command) \
    X(sl_chart_allow_command) \
    X(sl_plugin_list_command) \
    X(sl_plugin_logs_command) \
    X(sl_plugin_retry_command) \
    X(sl_plugin_dismiss_command) \
    X(sl_plugin_init_command) \
    X(sl_plugin_check_command) \
    X(sl_plugin_run_command) \
    X(sl_controller_command) \
    X(sl_install_command) \
    X(sl_completion_command) \
    X(sl_version_command)
/* clang-format on */

#define SL_DECLARE_SUBCOMMAND(name) extern const sl_subcommand name;
SL_SUBCOMMANDS(SL_DECLARE_SUBCOMMAND)

/* The same as an array, which ends with NULL. */
extern const sl_subcommand *const sl_subcommands[];
