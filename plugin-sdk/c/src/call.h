/* call.h: what a handler's thread sees of a call: its deadline, and the reply being collected. */
#pragma once

#include <pthread.h>

#include "sluice/plugin.h"

typedef enum sluice__value_kind {
    SLUICE__NO_VALUE,
    SLUICE__NUMBER,
    SLUICE__NUMBERS,
    SLUICE__JSON,
    SLUICE__TEXT,
} sluice__value_kind;

typedef struct sluice__value {
    sluice__value_kind kind;
    double *numbers; /* NUMBER and NUMBERS */
    size_t n_numbers;
    char *text; /* JSON and TEXT */
} sluice__value;

struct sluice_call {
    const sluice_plugin *plugin;
    int64_t deadline_ms; /* on CLOCK_MONOTONIC */

    pthread_mutex_t lock; /* guards `cancelled` and `log` */
    pthread_cond_t woken;
    bool cancelled;
    json_t *log;
    char *subject; /* what a logged line begins with, or NULL */

    char *message; /* never NULL */
    uint32_t again_ms;
    bool waiting;
    bool erred; /* sluice_reply_error() was called */
    sluice__value value;
    json_t *outputs;
    json_t *problems; /* [{field, message, unknown_key}] */
    char *problems_text;
    json_t *needs; /* [{api_versions, kind, namespace, name, selector, created}] */
    unsigned features;
};

void sluice__call_init(sluice_call *call, const sluice_plugin *plugin, int32_t time_left_ms);
void sluice__call_done(sluice_call *call);

/* Names the call in the lines that its handler will log. */
void sluice__log_about_step(sluice_call *call, const sluice_step *step);
void sluice__log_about_metric(sluice_call *call, const sluice_metric *metric);
void sluice__log_about_resource(sluice_call *call, const sluice_resource *resource);

/* Whether a router's objects, named or changed, are passed on with this answer. */
bool sluice__objects_count(sluice_phase phase);

/* Any thread. */
void sluice__call_cancel(sluice_call *call);

/* Returns an allocator's result, and aborts if it is NULL. */
void *sluice__must(void *allocated) __attribute__((returns_nonnull));

/* A zeroed array; count may be 0. */
void *sluice__calloc(size_t count, size_t size) __attribute__((returns_nonnull));
