/* metrics.h: the process's counters and histograms, in Prometheus' text format. Any thread may
 * record. A series lives for ever, so label values must come from a small set: a plugin, a verb, a
 * host, never an object's name. */
#pragma once

#include "base/buf.h"

/* Declare each as a static const beside the code that records it. */
typedef struct sl_metric {
    const char *name, *help;
} sl_metric;

/* labels is NULL, or names and values in turn: SL_STRINGS("plugin", name, "outcome", "ok"). */
void sl_metric_count(const sl_metric *counter, const char *const *labels);
void sl_metric_observe(const sl_metric *histogram, const char *const *labels, double seconds);

/* Appends all that was recorded. */
void sl_metrics_write(sl_buf *out);

/* For gauges, which are read at each scrape instead of being recorded: one heading, then its
 * samples. */
void sl_gauge_heading(sl_buf *out, const sl_metric *gauge);
void sl_gauge_sample(sl_buf *out, const sl_metric *gauge, const char *const *labels, double value);
