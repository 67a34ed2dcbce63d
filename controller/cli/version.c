#include "cli/subcommands.h"

static int run(const sl_args *args)
{
    (void)args;
    puts("sluice " SLUICE_VERSION);
    return SL_EXIT_OK;
}

const sl_subcommand sl_version_command = {
    .name = "version",
    .summary = "Print the version",
    .run = run,
};
