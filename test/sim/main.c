/* The simulator's command line. See docs/testing.md. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/json_heap.h"
#include "base/text.h"
#include "run.h"
#include "samples.h"

#define MAX_REPORTS 20
/* In this many runs a scenario must meet every fault, and each of its situations. */
#define ENOUGH_RUNS 250

static const sim_scenario *const scenarios[] = {&sim_canary, &sim_traffic, &sim_chart, &sim_waves,
                                                &sim_story};

typedef struct batch {
    sim_options options;
    const char *only; /* a scenario's name */
    int64_t first, runs;
    sim_samples samples;
    bool crash_everywhere, fail_fast;
} batch;

/* Of one scenario. */
typedef struct tally {
    int64_t passed, failed;
    int64_t faults[SIM_FAULT_COUNT];
} tally;

static int64_t run(sim_options options, tally *total)
{
    sl_error err;
    int64_t crash_points = sim_run(&options, total->faults, &err);
    if (crash_points >= 0) {
        total->passed++;
    } else if (++total->failed <= MAX_REPORTS) {
        printf("%s\n  replay: sim --scenario %s --seed %" PRIu64 "%s", err.text,
               options.scenario->name, options.seed, options.faults ? "" : " --no-faults");
        if (options.crash_at)
            printf(" --crash-at %" PRId64, options.crash_at);
        puts(" --verbose");
        fflush(stdout);
    }
    return crash_points;
}

static tally run_batch(batch b)
{
    tally total = {0};
    for (int64_t n = 0; n < b.runs && !(b.fail_fast && total.failed); n++) {
        sim_options options = b.options;
        options.seed = (uint64_t)(b.first + n);
        int64_t crash_points = run(options, &total);
        for (options.crash_at = 1; b.crash_everywhere && options.crash_at <= crash_points;
             options.crash_at++)
            run(options, &total);
    }
    return total;
}

/* Returns whether all is well. */
static bool report(const batch *b, const tally *total)
{
    bool well = total->failed == 0;
    printf("%s: %" PRId64 " passed, %" PRId64 " failed\n", b->options.scenario->name, total->passed,
           total->failed);
    for (size_t i = 0; b->options.faults && b->runs > 1 && i < SIM_FAULT_COUNT; i++) {
        if (i >= SIM_FIRST_SPECIAL && !(b->options.scenario->situations & SIM_BIT(i)))
            continue;
        printf("%10" PRId64 "  %s%s\n", total->faults[i], sim_fault_names[i],
               total->faults[i] ? "" : ": NEVER");
        well &= total->faults[i] > 0 || total->passed < ENOUGH_RUNS;
    }
    fflush(stdout); /* whole, among the reports of other processes */
    return well;
}

static bool parse(int argc, char **argv, batch *b)
{
    static const struct option flags[] = {{"scenario", required_argument, NULL, 'c'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"runs", required_argument, NULL, 'r'},
                                          {"crash-at", required_argument, NULL, 'a'},
                                          {"crash-everywhere", no_argument, NULL, 'e'},
                                          {"no-faults", no_argument, NULL, 'n'},
                                          {"fail-fast", no_argument, NULL, 'f'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"record", no_argument, NULL, 'o'},
                                          {"samples", required_argument, NULL, 'm'},
                                          {0}};

    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        int64_t *number = flag == 's'   ? &b->first
                          : flag == 'r' ? &b->runs
                          : flag == 'a' ? &b->options.crash_at
                                        : NULL;
        if (flag == '?' || (number && !sl_parse_int(optarg, number)))
            return false;
        b->only = flag == 'c' ? optarg : b->only;
        b->crash_everywhere |= flag == 'e';
        b->fail_fast |= flag == 'f';
        b->options.faults &= flag != 'n' && flag != 'e';
        b->options.verbose |= flag == 'v';
        b->options.recording = flag == 'o' ? stdout : b->options.recording;
        b->samples.folder = flag == 'm' ? optarg : b->samples.folder;
    }
    b->options.samples = b->samples.folder ? &b->samples : NULL;
    return optind == argc && b->runs > 0;
}

int main(int argc, char **argv)
{
    sl_json_heap_start();
    batch b = {{.faults = true}, .first = 1, .runs = 1};
    bool valid = parse(argc, argv, &b), failed = false;
    if (b.options.verbose)
        setlinebuf(stdout);
    for (size_t i = 0; valid && i < SL_COUNT(scenarios); i++) {
        if (b.only && !sl_equal(b.only, scenarios[i]->name))
            continue;
        b.options.scenario = scenarios[i];
        tally total = run_batch(b);
        failed |= b.options.recording ? total.failed > 0 : !report(&b, &total);
    }
    sl_map_done(&b.samples.seen, NULL);
    if (b.options.scenario)
        return failed;
    fputs("usage: sim [--scenario canary|traffic|chart|waves|story] [--seed FIRST] [--runs N]\n"
          "           [--no-faults] [--crash-at MOMENT | --crash-everywhere]\n"
          "           [--fail-fast] [--verbose | --record] [--samples FOLDER]\n",
          stderr);
    return 2;
}
