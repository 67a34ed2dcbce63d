#include <curl/curl.h>
#include <signal.h>

#include "base/text.h"
#include "cli/subcommands.h"
#include "io/reexec.h"

#define ADDRESS_OF(name) &(name),
const sl_subcommand *const sl_subcommands[] = {SL_SUBCOMMANDS(ADDRESS_OF) NULL};

/* Lists the commands whose names begin with `prefix`, and returns how many there are. */
static int list_commands(FILE *out, const char *prefix)
{
    int count = 0;
    for (const sl_subcommand *const *command = sl_subcommands; *command; command++) {
        if (!sl_skip_prefix((*command)->name, prefix))
            continue;
        if (count++ == 0)
            fputs("Sluice carries a Helm chart to production, and stops it when it is bad.\n\n"
                  "Usage: sluice COMMAND [FLAGS]\n\nCommands:\n",
                  out);
        fprintf(out, "  %-14s %s\n", (*command)->name, (*command)->summary);
    }
    if (count)
        fputs("\n`sluice COMMAND --help` shows a command's flags and examples.\n", out);
    return count;
}

static int dispatch(int argc, char **argv)
{
    SL_AUTO_ARENA arena = {0};
    const char *first = argc < 2 ? "" : sl_equal(argv[1], "--version") ? "version" : argv[1];
    const char *second = argc < 3 ? "" : argv[2];
    const char *both = sl_arena_format(&arena, "%s %s", first, second);

    for (const sl_subcommand *const *command = sl_subcommands; *command; command++) {
        int words = sl_equal((*command)->name, first)  ? 2
                    : sl_equal((*command)->name, both) ? 3
                                                       : 0;
        if (words)
            return sl_subcommand_run(*command, argc - words, argv + words);
    }

    const char *const *help = SL_STRINGS("-h", "--help", "help");
    bool wanted = sl_one_of(first, help) || sl_one_of(second, help);
    const char *group =
        !*first || sl_one_of(first, help) ? "" : sl_arena_format(&arena, "%s ", first);
    if (list_commands(wanted ? stdout : stderr, group) > 0)
        return wanted ? SL_EXIT_OK : SL_EXIT_MISUSE;
    sl_fail("unknown command \"%s\"; see `sluice --help`", first);
    return SL_EXIT_MISUSE;
}

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int code = dispatch(argc, argv);
    curl_global_cleanup();
    return code;
}
