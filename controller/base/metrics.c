#include "base/metrics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>

#include "base/alloc.h"
#include "base/map.h"

/* Past this many series in a family, new label values are counted under no labels at all. */
#define MAX_SERIES 1000

static const double bounds[] = {0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120};

typedef struct series {
    uint64_t count, buckets[SL_COUNT(bounds)];
    double sum;
} series;

typedef struct family {
    const sl_metric *metric;
    bool histogram;
    sl_map series; /* by their labels, as written */
} family;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sl_map families;

static char *labels_text(const char *const *labels)
{
    sl_buf out = {0};
    for (; labels && labels[0] && labels[1]; labels += 2) {
        sl_buf_printf(&out, "%s%s=\"", out.length ? "," : "", labels[0]);
        for (const char *c = labels[1]; *c; c++) {
            if (*c == '\\' || *c == '"' || *c == '\n')
                sl_buf_putc(&out, '\\');
            sl_buf_append(&out, *c == '\n' ? "n" : c, 1);
        }
        sl_buf_putc(&out, '"');
    }
    return sl_buf_take(&out);
}

static series *series_for(const sl_metric *metric, bool histogram, const char *labels)
{
    family *f = sl_map_get(&families, metric->name);
    if (!f) {
        f = sl_alloc(sizeof *f);
        *f = (family){.metric = metric, .histogram = histogram};
        sl_map_put(&families, metric->name, f);
    }
    if (f->series.count >= MAX_SERIES && !sl_map_get(&f->series, labels))
        labels = "";
    if (!sl_map_get(&f->series, labels))
        sl_map_put(&f->series, labels, sl_alloc(sizeof(series)));
    return sl_map_get(&f->series, labels);
}

static void record(const sl_metric *metric, bool histogram, const char *const *labels, double value)
{
    SL_AUTO_FREE char *text = labels_text(labels);
    pthread_mutex_lock(&lock);
    series *s = series_for(metric, histogram, text);
    s->count++;
    s->sum += value;
    for (size_t i = 0; i < SL_COUNT(bounds); i++)
        s->buckets[i] += value <= bounds[i];
    pthread_mutex_unlock(&lock);
}

void sl_metric_count(const sl_metric *counter, const char *const *labels)
{
    record(counter, false, labels, 1);
}

void sl_metric_observe(const sl_metric *histogram, const char *const *labels, double seconds)
{
    record(histogram, true, labels, seconds);
}

static void write_heading(sl_buf *out, const sl_metric *metric, const char *type)
{
    sl_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  type);
}

static void write_sample(sl_buf *out, const char *name, const char *suffix, const char *labels,
                         double value)
{
    sl_buf_printf(out, "%s%s%s%s%s %.15g\n", name, suffix, *labels ? "{" : "", labels,
                  *labels ? "}" : "", value);
}

static void write_histogram(sl_buf *out, const char *name, const char *labels, const series *s)
{
    const char *comma = *labels ? "," : "";
    for (size_t i = 0; i < SL_COUNT(bounds); i++)
        sl_buf_printf(out, "%s_bucket{%s%sle=\"%g\"} %" PRIu64 "\n", name, labels, comma, bounds[i],
                      s->buckets[i]);
    sl_buf_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %" PRIu64 "\n", name, labels, comma, s->count);
    write_sample(out, name, "_sum", labels, s->sum);
    write_sample(out, name, "_count", labels, (double)s->count);
}

void sl_metrics_write(sl_buf *out)
{
    pthread_mutex_lock(&lock);
    SL_MAP_EACH (entry, &families) {
        const family *f = entry->value;
        write_heading(out, f->metric, f->histogram ? "histogram" : "counter");
        SL_MAP_EACH (labelled, &f->series) {
            const series *s = labelled->value;
            if (f->histogram)
                write_histogram(out, f->metric->name, labelled->key, s);
            else
                write_sample(out, f->metric->name, "", labelled->key, s->sum);
        }
    }
    pthread_mutex_unlock(&lock);
}

void sl_gauge_heading(sl_buf *out, const sl_metric *gauge)
{
    write_heading(out, gauge, "gauge");
}

void sl_gauge_sample(sl_buf *out, const sl_metric *gauge, const char *const *labels, double value)
{
    SL_AUTO_FREE char *text = labels_text(labels);
    write_sample(out, gauge->name, "", text, value);
}
