/* deadline.h: when blocking work must give up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* {0} never ends. */
typedef struct sl_deadline {
    int64_t at_ms; /* on sl_monotonic_ms() */
    /* Optional. Polled several times a second, on the thread that waits. */
    bool (*cancelled)(void *userdata);
    void *userdata;
} sl_deadline;

/* A `cancelled` for userdata that is an atomic_bool. */
bool sl_flag_is_set(void *flag);

/* The same deadline, but no later than `ms` from now. */
sl_deadline sl_deadline_within(sl_deadline deadline, int64_t ms);

/* 0 while there is time; then -ETIMEDOUT or -ECANCELED. */
int sl_deadline_check(const sl_deadline *deadline, sl_error *err);
