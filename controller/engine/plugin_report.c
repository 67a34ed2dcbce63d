#include "engine/plugin_report.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "kube/cache.h"

/* Changes within this time share a write. */
#define DEBOUNCE_MS 250
#define LONGEST_RETRY_MS (10 * SL_SECOND)
/* When the home namespace or the right to write is missing. */
#define LONGEST_REFUSAL_MS (5 * SL_MINUTE)
#define MAX_ERROR_BYTES 600
#define MAX_WORD_BYTES 64

struct sl_plugin_report {
    uv_timer_t timer;
    sl_plugin_report_options options;
    char *lease_name;
    sl_sending *sending;
    sl_digest sent, published;
    int64_t failures; /* in a row */
};

static json_t *row_of(sl_arena *arena, const sl_plugin_status *status)
{
    json_t *row = sl_arena_pack(arena, "{s:o, s:s, s:s}", "name", sl_json_text(status->name),
                                "kind", status->kind, "state", status->state);
    const char *error = sl_redact_message(arena, sl_or(status->last_error, ""), NULL);
    sl_json_set_str(row, "type", sl_arena_clip(arena, sl_or(status->type, ""), MAX_WORD_BYTES));
    sl_json_set_str(row, "version",
                    sl_arena_clip(arena, sl_or(status->version, ""), MAX_WORD_BYTES));
    sl_json_set_str(row, "lastError", sl_arena_own(arena, sl_abridge(error, MAX_ERROR_BYTES)));
    sl_json_set_time(row, "lastErrorAt", status->last_error_ms / SL_SECOND * SL_SECOND);
    return row;
}

const char *sl_plugin_report_text(sl_arena *arena, sl_plugin_statuses statuses)
{
    json_t *rows = json_array(), *report = sl_arena_pack(arena, "{s:o}", "plugins", rows);
    size_t bytes = 64; /* of the object around the rows */
    for (int with_error = 1; with_error >= 0; with_error--) {
        SL_EACH (status, statuses) {
            if (with_error == sl_empty(status->last_error))
                continue;
            json_t *row = row_of(arena, status);
            bytes += strlen(sl_arena_own(arena, sl_json_dump(row))) + 1;
            if (bytes <= SL_REPORT_MAX_BYTES)
                json_array_append(rows, row);
        }
    }
    sl_json_set_int(report, "omitted", (int64_t)(statuses.count - json_array_size(rows)));
    return sl_arena_own(arena, sl_json_dump(report));
}

static const char *present_state(sl_arena *arena, const sl_plugin_report_options *options)
{
    sl_plugin_statuses statuses = {0};
    if (options->inputs->error)
        *SL_PUSH(arena, statuses) =
            (sl_plugin_status){options->inputs->config_map, "ConfigMap", "Invalid",
                               .last_error = options->inputs->error};
    sl_plugins_list(options->plugins, arena, &statuses);
    return sl_plugin_report_text(arena, statuses);
}

static void on_timer(uv_timer_t *timer);

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_plugin_report *report = userdata;
    report->sending = NULL;
    if (reply->code == 0)
        report->published = report->sent;
    else if (!report->failures && reply->code != -ECANCELED && reply->code != -ESTALE)
        sl_log(SL_LOG_WARN, "lease", "cannot publish the state of the plugins in %s: %s",
               report->lease_name, reply->error);
    report->failures = reply->code == 0 ? 0 : report->failures + 1;
    bool refused = reply->code == -ENOENT || reply->code == -EACCES;
    int64_t longest_ms = refused ? LONGEST_REFUSAL_MS : LONGEST_RETRY_MS;
    sl_timer_in(&report->timer, on_timer,
                report->failures ? sl_backoff_ms(report->failures, DEBOUNCE_MS, longest_ms)
                                 : DEBOUNCE_MS);
}

/* Replicas without an election all lead. Each writes only its own news, so they never take turns.
 */
static bool is_due(const sl_plugin_report *report, const json_t *lease, sl_digest state)
{
    const sl_plugin_report_options *options = &report->options;
    if (!sl_equal(state.hex, report->published.hex))
        return true;
    if (options->leases->state != SL_TABLE_READY)
        return false;
    return !lease ||
           !sl_equal(sl_annotation(lease, SL_REPORT_QUESTION),
                     sl_annotation(lease, SL_REPORT_ANSWER)) ||
           (options->identity &&
            !sl_equal(sl_json_str(lease, "spec", "holderIdentity"), options->identity));
}

static void on_timer(uv_timer_t *timer)
{
    sl_plugin_report *report = timer->data;
    const sl_plugin_report_options *options = &report->options;
    SL_AUTO_ARENA arena = {0};
    sl_ref ref = options->leases->scope;
    ref.name = report->lease_name;
    json_auto_t *lease = sl_cached_object(options->leases, ref.name);
    const char *state = present_state(&arena, options);
    report->sent = sl_sha256(state, strlen(state));
    if (!is_due(report, lease, report->sent))
        return;

    json_t *body = sl_arena_pack(
        &arena, "{s:s, s:s, s:{s:s, s:{s:s, s:s*, s:s*}}, s:{s:s*}}", "apiVersion",
        sl_kind_lease.api_version, "kind", sl_kind_lease.name, "metadata", "name", ref.name,
        "annotations", SL_REPORT_PLUGINS, state, SL_REPORT_ELECTION,
        options->identity ? options->name : NULL, SL_REPORT_ANSWER,
        sl_annotation(lease, SL_REPORT_QUESTION), "spec", "holderIdentity", options->identity);
    /* A deposed leader's write may arrive after its successor's. */
    if (options->leases->state == SL_TABLE_READY)
        sl_json_set_str(sl_json_at(body, "metadata"), "resourceVersion",
                        sl_json_str(lease, "metadata", "resourceVersion"));
    report->sending = sl_cache_send(options->cache, SL_LANE_CALLS,
                                    &(sl_request){SL_APPLY, ref, .body = body}, on_reply, report);
}

void sl_plugin_report_notice(sl_plugin_report *report)
{
    if (report && !report->sending && !uv_is_active((uv_handle_t *)&report->timer))
        sl_timer_in(&report->timer, on_timer, DEBOUNCE_MS);
}

sl_plugin_report *sl_plugin_report_new(uv_loop_t *loop, const sl_plugin_report_options *options)
{
    sl_plugin_report *report = sl_alloc(sizeof *report);
    sl_timer_init(loop, &report->timer, report);
    report->options = *options;
    report->lease_name = sl_format(SL_REPORT_PREFIX "%s", options->name);
    sl_timer_in(&report->timer, on_timer, 0);
    return report;
}

void sl_plugin_report_close(sl_plugin_report *report)
{
    if (!report)
        return;
    if (report->sending)
        sl_sending_cancel(report->sending);
    free(report->lease_name);
    sl_handle_free(&report->timer);
}
