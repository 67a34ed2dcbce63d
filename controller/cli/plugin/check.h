/* check.h: what the checks of `sluice plugin check` share. */
#pragma once

#include "cli/plugin/routing.h"
#include "cli/plugin/trial.h"

#define CONCURRENT_CALLS 8

typedef struct checker {
    sl_driver driver;
    bool strict;
    int64_t cleanup_timeout_ms;
    int64_t followed_ms; /* how long the last clean-up was given */
    int passed, failed;

    struct service {
        const sl_plugin_kind *kind;
        const char *refusal; /* of the config, by Validate */
        const char *skip;    /* why the remaining checks cannot be made, or NULL */
        json_t *request;     /* of the first Run */
        const sl_reply *first;
        sl_trial *trial;   /* that the first Run began */
        sl_trials unclean; /* every trial that is still owed a clean-up */
        bool any_outcome;  /* a Run has answered something other than an error */
        int64_t fastest_run_ms;
        struct router_trial *router;
    } service; /* that is being checked */
} checker;

typedef struct verdict {
    enum {
        PASS,
        FAIL,
        SKIP,
        WARN, /* within the protocol, but a failure with --strict */
    } result;
    const char *words;
} verdict;

#define VERDICT(c, result, ...) ((verdict){result, sl_arena_format((c)->driver.arena, __VA_ARGS__)})

typedef struct check {
    const char *name;
    verdict (*run)(checker *c);
    bool always; /* even after the first Run failed, the plugin went or the user interrupted */
} check;

/* Prints and counts it. Returns false for a failure. */
bool report_verdict(checker *c, const char *name, verdict v);
/* `v`, or a SKIP if the plugin does not serve that optional method. */
verdict if_served(checker *c, const char *method, verdict v);

verdict check_validate(checker *c);
verdict check_pending(checker *c);
verdict check_unknown_key(checker *c);

/* Each ends with {0}. */
extern const check step_checks[], metric_checks[], router_checks[];
