/* run.h: one pass over an AnalysisRun, as the parts of its planner share it.
 *
 * A measurement's identity follows from the status: it is the metric's next, by number. So nothing
 * has to be written before it is taken, and after a restart the same one is simply taken again. */
#pragma once

#include "model/analysis.h"
#include "model/pass.h"

/* The final ones are in order, from best to worst. */
typedef enum sl_verdict {
    SL_VERDICT_RUNNING,
    SL_VERDICT_SUCCESSFUL,
    SL_VERDICT_INCONCLUSIVE,
    SL_VERDICT_ERROR,
    SL_VERDICT_FAILED,
} sl_verdict;

const char *sl_verdict_name(sl_verdict verdict);
/* The `phase` of a status, a result or a measurement. One that is absent or unknown is running. */
sl_verdict sl_verdict_of(const json_t *holder);
/* Its counter in a result or a summary, such as "failed". */
const char *sl_verdict_counter(sl_verdict verdict);

/* The message of a measurement that was cut short. */
#define SL_TERMINATED "Metric Terminated"

typedef struct sl_analysis_run {
    sl_pass *pass;
    sl_analysis spec;
    json_t *status; /* a copy, which the pass brings up to date */
    bool stopping;  /* no measurement may begin, and those under way are to end */
    bool calling;   /* a reply is awaited, and may well come in a moment */
    json_t *secrets;
} sl_analysis_run;

/* A metric and how far it has come. */
typedef struct sl_series {
    sl_analysis_run *run;
    const sl_analysis_metric *metric;
    json_t *result; /* NULL before its first measurement */
    json_t *last;   /* its latest measurement, or NULL */
    bool open;      /* that one is still under way */
    int64_t number; /* of the measurement under way, or else of the next; from 1 */
} sl_series;

/* What a provider has learnt about a measurement. */
typedef struct sl_reading {
    sl_verdict verdict;
    const char *message, *value;
    json_t *metadata, *result_metadata; /* NULL leaves them as they are */
    int64_t started_ms, resume_ms;
} sl_reading;

/* ---- series.c: the record of a metric. */

/* `status` is the run's working copy, or the one that is stored. */
sl_series sl_series_in(sl_analysis_run *run, const sl_analysis_metric *metric,
                       const json_t *status);
/* Opens, updates or closes the current measurement, counts it, and drops the oldest. */
void sl_series_record(sl_series *series, const sl_reading *reading);
/* Whether the next measurement is due. If not, wakes then. */
bool sl_series_due(const sl_series *series);
/* The metric's part of the pass's memo. */
json_t *sl_series_notes(const sl_series *series);
/* The metric with every argument filled in. Fails as sl_secret_read() does. */
int sl_series_fill(const sl_series *series, json_t **ret, sl_error *err);
/* The values of all arguments, as data for a template. Fails as sl_secret_read() does. */
int sl_analysis_run_args(sl_analysis_run *run, json_t **ret, sl_error *err);
/* Whether that failure will last until a person acts. */
bool sl_secret_fault_lasts(int code);

/* ---- verdict.c: from measurements to verdicts. */

/* Gives the metric its verdict, once it has one. `idle` says that no measurement is under way. */
void sl_series_assess(sl_series *series, bool idle);
/* The worst verdict so far, leaving out dry runs; Successful if there is none. *ret_why explains
 * one that is worse. */
sl_verdict sl_analysis_run_worst(sl_analysis_run *run, const char **ret_why);
/* Why a Successful verdict proves less than it seems to, or NULL. */
const char *sl_analysis_run_caveats(sl_analysis_run *run);
/* What keeps a running run from going well, or NULL. */
const char *sl_analysis_run_progress(sl_analysis_run *run);
void sl_analysis_run_summarise(sl_analysis_run *run);

/* ---- judge.c */

/* Reads a MetricResponse, and applies the conditions of `filled` unless it brings a verdict. */
sl_reading sl_judge(const sl_series *series, const json_t *filled, const json_t *response);

/* ---- The providers. */

typedef enum sl_measuring {
    SL_MEASURING_IDLE, /* nothing is under way */
    SL_MEASURING_WAIT,
    SL_MEASURING_READ, /* there is a reading to record */
} sl_measuring;

typedef struct sl_provider {
    /* Begins a measurement if one is due, and goes on with or ends one that has begun. */
    sl_measuring (*measure)(const sl_series *series, sl_reading *ret);
    /* Frees what the stored status no longer needs; the series was read from that. */
    void (*tidy)(const sl_series *stored);
} sl_provider;

extern const sl_provider sl_plugin_provider, sl_job_provider;
