/* The simulator's command line. See docs/contributing.md. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "scenarios/scenarios.h"

#define MAX_REPORTS 20

static const scenario *const scenarios[] = {&sim_canary, &sim_waves};

typedef struct tally {
    int64_t passed, failed;
} tally;

static int64_t run(sim_options options, tally *total)
{
    sl_error err;
    int64_t effects = sim_run(&options, &err);
    if (effects >= 0)
        total->passed++;
    else if (++total->failed <= MAX_REPORTS)
        printf("%s\n  replay: sim --scenario %s --seed %" PRIu64 " --crash-at %" PRId64
               "%s --verbose\n",
               err.text, options.scenario->name, options.seed, options.crash_at,
               options.faults ? "" : " --no-faults");
    return effects;
}

/* The same run again and again, with a crash before and after each of its effects in turn. */
static void crash_everywhere(sim_options options, tally *total)
{
    options.faults = false;
    int64_t effects = run(options, total);
    for (options.crash_at = 1; options.crash_at <= effects; options.crash_at++)
        run(options, total);
}

static int usage(void)
{
    fputs("usage: sim [--scenario NAME] [--seed FIRST] [--runs N] [--no-faults] [--verbose]\n"
          "           [--crash-at EFFECT | --crash-everywhere]\n",
          stderr);
    return 2;
}

int main(int argc, char **argv)
{
    static const struct option flags[] = {
        {"scenario", required_argument, NULL, 'c'},   {"seed", required_argument, NULL, 's'},
        {"runs", required_argument, NULL, 'r'},       {"crash-at", required_argument, NULL, 'a'},
        {"no-faults", no_argument, NULL, 'n'},        {"verbose", no_argument, NULL, 'v'},
        {"crash-everywhere", no_argument, NULL, 'e'}, {0}};

    sim_options options = {.faults = true};
    const char *only = NULL;
    int64_t first = 1, runs = 1;
    bool everywhere = false;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        int64_t *number = flag == 's'   ? &first
                          : flag == 'r' ? &runs
                          : flag == 'a' ? &options.crash_at
                                        : NULL;
        if (flag == '?' || (number && !sl_parse_int(optarg, number)))
            return usage();
        only = flag == 'c' ? optarg : only;
        options.faults &= flag != 'n';
        options.verbose |= flag == 'v';
        everywhere |= flag == 'e';
    }

    tally total = {0};
    for (size_t i = 0; i < SL_COUNT(scenarios); i++) {
        options.scenario = scenarios[i];
        for (int64_t n = 0; n < runs && (!only || sl_equal(only, scenarios[i]->name)); n++) {
            options.seed = (uint64_t)(first + n);
            if (everywhere)
                crash_everywhere(options, &total);
            else
                run(options, &total);
        }
    }
    if (total.passed + total.failed == 0)
        return usage();
    printf("%" PRId64 " passed, %" PRId64 " failed\n", total.passed, total.failed);
    return total.failed > 0;
}
