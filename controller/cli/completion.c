/* The shells' scripts know nothing of commands or flags: they ask `sluice completion words`. */
#include <string.h>

#include "base/text.h"
#include "cli/subcommands.h"

#define BASH                                                                                       \
    "_sluice() {\n"                                                                                \
    "    local offers\n"                                                                           \
    "    offers=$(\"${COMP_WORDS[0]}\" completion words -- \"${COMP_WORDS[@]:1:$COMP_CWORD}\")\n"  \
    "    COMPREPLY=($offers)\n"                                                                    \
    "    [[ $offers != */ ]] || compopt -o nospace 2>/dev/null\n"                                  \
    "    return 0\n"                                                                               \
    "}\n"                                                                                          \
    "complete -o default -F _sluice sluice\n"

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", BASH},
    {"zsh", "autoload -U +X bashcompinit && bashcompinit\n" BASH},
    {"fish", "complete -c sluice -a '(sluice completion words -- (commandline -opc)[2..] "
             "(commandline -ct))'\n"},
};

static void offer(const char *word, const char *typed)
{
    if (sl_skip_prefix(word, typed))
        puts(word);
}

static void offer_arguments(sl_arena *arena, const sl_subcommand *command, const char *typed)
{
    if (*typed == '-') {
        for (const sl_flag *flag = command->flags; flag && flag->name; flag++)
            offer(sl_arena_format(arena, "--%s", flag->name), typed);
        offer("--help", typed);
    } else if (strstr(sl_or(command->operands, ""), "KIND/NAME")) {
        for (const char *const *kind = SL_STRINGS("application/", "applicationset/", "rollout/");
             *kind; kind++)
            offer(*kind, typed);
        if (command->takes_experiments)
            offer("experiment/", typed);
    }
}

/* The last of the words is the one being typed. */
static void offer_words(sl_arena *arena, sl_strings words)
{
    const char *typed = words.count ? words.items[--words.count] : "";
    const char *before =
        words.count ? sl_arena_format(arena, "%s ", sl_join(arena, words, " ")) : "";
    const char *last_offer = NULL;
    for (const sl_subcommand *const *command = sl_subcommands; *command; command++) {
        const char *rest = sl_skip_prefix((*command)->name, before);
        const char *next = rest ? sl_arena_strndup(arena, rest, strcspn(rest, " ")) : NULL;
        if (sl_skip_prefix(before, sl_arena_format(arena, "%s ", (*command)->name)))
            offer_arguments(arena, *command, typed);
        else if (next && !sl_equal(next, last_offer))
            offer(last_offer = next, typed);
    }
}

static int run(const sl_args *args)
{
    const char *shell = args->operands.items[0];
    if (sl_equal(shell, "words")) {
        offer_words(args->arena, (sl_strings){args->operands.items + 1, args->operands.count - 1});
        return SL_EXIT_OK;
    }
    for (size_t i = 0; i < SL_COUNT(scripts); i++) {
        if (sl_equal(shell, scripts[i].shell)) {
            fputs(scripts[i].script, stdout);
            return SL_EXIT_OK;
        }
    }
    return sl_misuse(args, "\"%s\" is not bash, zsh or fish", shell);
}

const sl_subcommand sl_completion_command = {
    .name = "completion",
    .operands = "SHELL",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Print the completion script for bash, zsh or fish",
    .examples = "source <(sluice completion bash)\nsluice completion fish | source\n",
    .run = run,
};
