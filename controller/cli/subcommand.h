/* subcommand.h: what the subcommands of `sluice` share. Each lives in a file of its own, and has a
 * row in subcommands.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"

enum {
    SL_EXIT_OK = 0,
    SL_EXIT_FAILED = 1,
    SL_EXIT_MISUSE = 2,
};

typedef struct sl_flag {
    const char *name;  /* without its dashes */
    char letter;       /* optional */
    const char *value; /* what help calls its value; NULL for a switch */
    const char *help;
    const char *fallback;
} sl_flag;

/* kubectl's own, for every command that talks to a cluster. */
/* clang-format off */
#define SL_CLUSTER_FLAGS                                                                           \
    {"kubeconfig", 0, "FILE", "Kubeconfig to use; else $KUBECONFIG, ~/.kube/config or the pod's"}, \
    {"context", 0, "NAME", "Context of the kubeconfig to use"}
#define SL_NAMESPACE_FLAG {"namespace", 'n', "NAME", "Namespace of the object; else the context's"}
#define SL_OUTPUT_FLAG {"output", 'o', "FORMAT", "text or json", "text"}
/* clang-format on */

typedef struct sl_args {
    sl_arena *arena; /* lasts until the command returns */
    const struct sl_subcommand *command;
    sl_strings operands;
    json_t *given; /* by flag: the array of its values */
} sl_args;

typedef struct sl_subcommand {
    const char *name;     /* one word or two: "status", "plugin check" */
    const char *operands; /* as help shows them: "KIND/NAME" */
    size_t min_operands, max_operands;
    bool takes_experiments;          /* as its KIND/NAME */
    const char *summary;             /* one line */
    const char *examples;            /* lines, each ending in a newline */
    const sl_flag *flags;            /* ends with {0} */
    int (*run)(const sl_args *args); /* returns the exit code */
} sl_subcommand;

/* The flag's last value, else its fallback. */
const char *sl_arg(const sl_args *args, const char *flag);
/* All values of a flag that may be repeated. */
sl_strings sl_arg_all(const sl_args *args, const char *flag);
bool sl_arg_on(const sl_args *args, const char *flag);
/* Returns an exit code. *ret_ms is left alone if the flag has neither a value nor a fallback. */
int sl_arg_duration(const sl_args *args, const char *flag, int64_t least_ms, int64_t *ret_ms);

/* Reads --output. Returns an exit code. */
int sl_arg_output(const sl_args *args, bool *ret_json);

/* Whether standard output is a terminal whose user wants colours. */
bool sl_wants_colour(void);
/* Prints lines that may hold text from a cluster, a file or a plugin; see base/printable.h. */
void sl_print_escaped(const char *format, ...) SL_PRINTF(1, 2);

/* The same for a value, as one line of JSON. */
void sl_print_json(const json_t *value);
/* Both print one line on standard error, and return the exit code. */
int sl_fail(const char *format, ...) SL_PRINTF(1, 2);
int sl_misuse(const sl_args *args, const char *format, ...) SL_PRINTF(2, 3);

/* Parses the words after the command's name, and runs it. */
int sl_subcommand_run(const sl_subcommand *command, int argc, char **argv);
