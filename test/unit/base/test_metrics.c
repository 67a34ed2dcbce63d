#include "base/alloc.h"
#include "base/metrics.h"
#include "support/check.h"

static const sl_metric calls = {"calls_total", "Calls."}, wait = {"wait_seconds", "Waits."},
                       crowd = {"crowd_total", "Many."}, depth = {"depth", "Depth."};

static const struct row {
    const char *name, *lines;
} rows[] = {
    {"a counter's heading", "# HELP calls_total Calls.\n# TYPE calls_total counter\n"},
    {"counts by label", "\ncalls_total{verb=\"get\",code=\"200\"} 2\n"},
    {"escapes a label", "\ncalls_total{verb=\"a\\\"b\\\\c\\nd\"} 1\n"},
    {"a bucket holds its bound", "{le=\"0.1\"} 0\nwait_seconds_bucket{le=\"0.25\"} 1\n"},
    {"buckets add up", "{le=\"120\"} 2\nwait_seconds_bucket{le=\"+Inf\"} 3\n"},
    {"a sum and a count", "\nwait_seconds_sum 502.25\nwait_seconds_count 3\n"},
    {"the last series that there is room for", "\ncrowd_total{n=\"999\"} 1\n"},
    {"later ones lose their labels", "\ncrowd_total 5\n"},
    {"a gauge", "# TYPE depth gauge\ndepth{queue=\"a\"} 0.5\n"},
};

static sl_buf page;

static void check_row(void **state)
{
    const struct row *row = *state;
    assert_contains(page.data, row->lines);
}

int main(void)
{
    sl_metric_count(&calls, SL_STRINGS("verb", "get", "code", "200"));
    sl_metric_count(&calls, SL_STRINGS("verb", "get", "code", "200"));
    sl_metric_count(&calls, SL_STRINGS("verb", "a\"b\\c\nd"));
    sl_metric_observe(&wait, NULL, 0.25);
    sl_metric_observe(&wait, NULL, 2);
    sl_metric_observe(&wait, NULL, 500);
    for (int i = 0; i < 1005; i++) {
        SL_AUTO_FREE char *number = sl_format("%d", i);
        sl_metric_count(&crowd, SL_STRINGS("n", number));
    }
    sl_metrics_write(&page);
    sl_gauge_heading(&page, &depth);
    sl_gauge_sample(&page, &depth, SL_STRINGS("queue", "a"), 0.5);
    return RUN_ROWS(rows, check_row);
}
