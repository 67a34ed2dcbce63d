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

    pthread_mutex_t lock; /* guards `cancelled` */
    pthread_cond_t woken;
    bool cancelled;

    char *message; /* never NULL */
    uint32_t again_ms;
    bool waiting;
    sluice__value value;
};

void sluice__call_init(sluice_call *call, const sluice_plugin *plugin, int32_t time_left_ms);
void sluice__call_done(sluice_call *call);

/* Any thread. */
void sluice__call_cancel(sluice_call *call);

/* Returns an allocator's result, and aborts if it is NULL. */
void *sluice__must(void *allocated) __attribute__((returns_nonnull));

/* A zeroed array; count may be 0. */
void *sluice__calloc(size_t count, size_t size) __attribute__((returns_nonnull));
