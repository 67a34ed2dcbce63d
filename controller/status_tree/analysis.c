/* The nodes of an AnalysisRun. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "status_tree/node.h"

/* A value that is one number with a long fraction, in brackets or not, is cut to four digits. */
static const char *rounded(sl_pass *pass, const char *value)
{
    if (!value || strlen(value) < 10 || !strchr(value, '.'))
        return value;
    bool listed = *value == '[';
    char *end = NULL;
    double number = strtod(value + listed, &end);
    return sl_equal(end, listed ? "]" : "") ? sl_sprintf(pass, listed ? "[%.4g]" : "%.4g", number)
                                            : value;
}

void sl_status_tree_metrics(sl_pass *pass, json_t *parent, const json_t *run)
{
    SL_JSON_EACH (result, sl_json_at(run, "status", "metricResults")) {
        const json_t *taken = sl_json_at(result, "measurements");
        const json_t *last = json_array_get(taken, json_array_size(taken) - 1);
        const char *value = rounded(pass, sl_json_str(last, "value"));
        const char *tally =
            sl_sprintf(pass, "%" PRId64 " of %" PRId64 " passed", sl_json_int(result, "successful"),
                       sl_json_int(result, "count"));
        /* A metric that is terminated is stored as Successful, however little it has measured. */
        const char *phase = sl_json_str(result, "phase");
        if (sl_equal(phase, "Successful") && sl_json_bool(run, "spec", "terminate"))
            phase = "Stopped";
        json_t *node = sl_node_add(
            pass, parent,
            (sl_node_text){"Metric", sl_json_str(result, "name"), phase,
                           sl_empty(value) ? tally
                                           : sl_sprintf(pass, "%s, last %.80s", tally, value),
                           sl_or(sl_json_str(last, "message"), sl_json_str(result, "message"))});

        json_t *points = sl_keep(pass, json_array());
        SL_JSON_EACH (measurement, taken)
            json_array_append_new(points, json_pack("{s:O*, s:O*, s:O*}", "phase",
                                                    sl_json_at(measurement, "phase"), "value",
                                                    sl_json_at(measurement, "value"), "finishedAt",
                                                    sl_json_at(measurement, "finishedAt")));
        sl_json_set(node, "measurements", points);
    }
}

void sl_status_tree_analysis(sl_pass *pass, json_t *parent, const json_t *run, sl_node_text text)
{
    if (run) {
        text.phase = sl_json_bool(run, "spec", "terminate") ? "Stopped"
                                                            : sl_json_str(run, "status", "phase");
        text.detail = sl_name(run);
        text.message = sl_json_str(run, "status", "message");
    } else if (sl_equal(text.phase, "Done")) {
        text.detail = "its run has been deleted";
    }
    sl_status_tree_metrics(pass, sl_node_add(pass, parent, text), run);
}
