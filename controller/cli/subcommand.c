#include "cli/subcommand.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"

static const sl_flag *find_flag(const sl_subcommand *command, const char *name, char letter)
{
    for (const sl_flag *flag = command->flags; flag && flag->name; flag++)
        if (name ? sl_equal(flag->name, name) : flag->letter == letter)
            return flag;
    return NULL;
}

sl_strings sl_arg_all(const sl_args *args, const char *flag)
{
    sl_strings values = {0};
    SL_JSON_EACH (value, json_object_get(args->given, flag))
        *SL_PUSH(args->arena, values) = json_string_value(value);
    return values;
}

const char *sl_arg(const sl_args *args, const char *flag)
{
    sl_strings values = sl_arg_all(args, flag);
    if (values.count)
        return values.items[values.count - 1];
    const sl_flag *known = find_flag(args->command, flag, 0);
    return known ? known->fallback : NULL;
}

bool sl_arg_on(const sl_args *args, const char *flag)
{
    return sl_equal(sl_arg(args, flag), "true");
}

int sl_arg_duration(const sl_args *args, const char *flag, int64_t least_ms, int64_t *ret_ms)
{
    const char *text = sl_arg(args, flag);
    sl_error err;
    if (text && sl_duration_parse(text, ret_ms, &err) < 0)
        return sl_misuse(args, "--%s: %s", flag, err.text);
    if (text && *ret_ms < least_ms)
        return sl_misuse(args, "--%s must be at least %s", flag, sl_duration_format(least_ms).text);
    return SL_EXIT_OK;
}

int sl_arg_output(const sl_args *args, bool *ret_json)
{
    const char *format = sl_arg(args, "output");
    *ret_json = sl_equal(format, "json");
    return *ret_json || sl_equal(format, "text") ? SL_EXIT_OK
                                                 : sl_misuse(args, "--output must be text or json");
}

bool sl_wants_colour(void)
{
    return isatty(STDOUT_FILENO) && sl_empty(getenv("NO_COLOR")) &&
           !sl_equal(getenv("TERM"), "dumb");
}

void sl_print_escaped(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    SL_AUTO_FREE char *text = sl_vformat(format, list);
    va_end(list);
    for (char *rest = text; rest;) {
        SL_AUTO_FREE char *line = sl_printable(strsep(&rest, "\n"));
        printf("%s%s", line, rest ? "\n" : "");
    }
}

void sl_print_json(const json_t *value)
{
    SL_AUTO_FREE char *text = sl_json_dump(value);
    sl_print_escaped("%s\n", text);
}

int sl_fail(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    SL_AUTO_FREE char *message = sl_vformat(format, list);
    va_end(list);
    SL_AUTO_FREE char *line = sl_replace_all(message, "\n", " ");
    SL_AUTO_FREE char *printable = sl_printable(line);
    fprintf(stderr, "sluice: %s\n", printable);
    return SL_EXIT_FAILED;
}

int sl_misuse(const sl_args *args, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    const char *message = sl_arena_vformat(args->arena, format, list);
    va_end(list);
    sl_fail("%s; see `sluice %s --help`", message, args->command->name);
    return SL_EXIT_MISUSE;
}

static int print_help(const sl_args *args)
{
    const sl_subcommand *command = args->command;
    printf("%s.\n\nUsage: sluice %s [FLAGS]%s%s\n\nFlags:\n", command->summary, command->name,
           command->operands ? " " : "", sl_or(command->operands, ""));
    for (const sl_flag *flag = command->flags; flag && flag->name; flag++) {
        const char *form = sl_arena_format(
            args->arena, "%s--%s %s",
            flag->letter ? sl_arena_format(args->arena, "-%c, ", flag->letter) : "    ", flag->name,
            sl_or(flag->value, ""));
        printf("  %-34s %s", form, flag->help);
        if (flag->fallback)
            printf(" (default: %s)", flag->fallback);
        putchar('\n');
    }
    printf("  %-34s %s\n", "-h, --help", "Show this help");
    if (command->examples) {
        puts("\nExamples:");
        sl_strings lines = sl_split(args->arena, command->examples, '\n');
        SL_EACH (line, lines)
            printf("  %s\n", *line);
    }
    return SL_EXIT_OK;
}

/* Reads the flag at argv[*i], and moves *i to its value if that is a word of its own. */
static int read_flag(sl_args *args, int argc, char **argv, int *i)
{
    const char *word = argv[*i], *value = NULL;
    const sl_flag *flag = NULL;
    if (word[1] == '-') {
        size_t length = strcspn(word, "=");
        flag = find_flag(args->command, sl_arena_strndup(args->arena, word + 2, length - 2), 0);
        value = word[length] ? word + length + 1 : NULL;
    } else {
        flag = find_flag(args->command, NULL, word[1]);
        value = word[2] ? word + 2 + (word[2] == '=') : NULL;
    }
    if (!flag)
        return sl_misuse(args, "unknown flag %s", word);
    if (!flag->value && value && !sl_one_of(value, SL_STRINGS("true", "false")))
        return sl_misuse(args, "--%s takes no value but true or false", flag->name);
    if (flag->value && !value && *i + 1 == argc)
        return sl_misuse(args, "--%s needs a value: %s", flag->name, flag->value);
    if (!value)
        value = flag->value ? argv[++*i] : "true";

    if (!json_object_get(args->given, flag->name))
        json_object_set_new(args->given, flag->name, json_array());
    json_array_append_new(json_object_get(args->given, flag->name), json_string_nocheck(value));
    return SL_EXIT_OK;
}

int sl_subcommand_run(const sl_subcommand *command, int argc, char **argv)
{
    SL_AUTO_ARENA arena = {0};
    sl_args args = {&arena, command, .given = sl_arena_json(&arena, json_object())};

    bool flags_ended = false;
    for (int i = 0; i < argc; i++) {
        if (flags_ended || argv[i][0] != '-' || !argv[i][1])
            *SL_PUSH(&arena, args.operands) = argv[i];
        else if (sl_equal(argv[i], "--"))
            flags_ended = true;
        else if (sl_one_of(argv[i], SL_STRINGS("-h", "--help")))
            return print_help(&args);
        else if (read_flag(&args, argc, argv, &i) != SL_EXIT_OK)
            return SL_EXIT_MISUSE;
    }
    if (args.operands.count < command->min_operands)
        return sl_misuse(&args, "%s needs %s", command->name, command->operands);
    if (args.operands.count > command->max_operands)
        return sl_misuse(&args, "unexpected \"%s\"", args.operands.items[command->max_operands]);
    return command->run(&args);
}
