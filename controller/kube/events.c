#include "kube/events.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

#define MAX_QUEUED_EVENTS 10000

static const sl_metric events_total = {"sluice_events_total",
                                       "Events recorded, by the object's kind, type and reason."};

static const char *log_subject(sl_arena *arena, const json_t *object)
{
    char *subject = sl_arena_format(arena, "%s %s/%s", sl_json_str(object, "kind"),
                                    sl_or(sl_namespace(object), ""), sl_name(object));
    for (char *c = subject; *c != ' '; c++)
        *c = (char)tolower((unsigned char)*c);
    return subject;
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    (void)userdata;
    if (reply->code < 0 && reply->code != -ECANCELED)
        sl_log(SL_LOG_DEBUG, NULL, "an event was not recorded: %s", reply->error);
}

/* As Kubernetes' own clients name them, so that an object's events sort by time. With less than
 * nanoseconds, a command and the controller could choose the same name, and lose one event. */
static const char *event_name(sl_arena *arena, const json_t *object)
{
    static int64_t last_ns;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    last_ns = SL_MAX(last_ns + 1, now.tv_sec * INT64_C(1000000000) + now.tv_nsec);
    return sl_arena_format(arena, "%.200s.%" PRIx64, sl_name(object), last_ns);
}

static const char *type_of(const sl_event *event)
{
    return event->severity == SL_WARNING ? "Warning" : "Normal";
}

sl_request sl_event_request(sl_arena *arena, const json_t *object, const sl_event *event)
{
    int64_t now_ms = sl_now_ms();
    sl_time_text now = sl_time_format(now_ms - now_ms % SL_SECOND);
    json_t *about =
        json_pack("{s:s, s:s, s:s*, s:s, s:s, s:s}", "apiVersion",
                  sl_json_str(object, "apiVersion"), "kind", sl_json_str(object, "kind"),
                  "namespace", sl_namespace(object), "name", sl_name(object), "uid", sl_uid(object),
                  "resourceVersion", sl_json_str(object, "metadata", "resourceVersion"));
    json_t *body = sl_arena_pack(arena, "{s:{s:s}, s:o, s:s, s:s, s:s, s:{s:s}, s:s, s:s, s:i}",
                                 "metadata", "name", event_name(arena, object), "involvedObject",
                                 about, "type", type_of(event), "reason", event->reason, "message",
                                 event->message, "source", "component", "sluice", "firstTimestamp",
                                 now.text, "lastTimestamp", now.text, "count", 1);

    sl_ref ref = {NULL, &sl_kind_event, sl_or(sl_namespace(object), "default")};
    return (sl_request){SL_CREATE, ref, .body = body};
}

void sl_event_send(sl_client *client, const json_t *object, const sl_event *event)
{
    SL_AUTO_ARENA arena = {0};
    bool warning = event->severity == SL_WARNING;
    sl_log(warning ? SL_LOG_WARN : SL_LOG_INFO, log_subject(&arena, object), "%s: %s",
           event->reason, event->message);
    sl_metric_count(&events_total, SL_STRINGS("kind", sl_json_str(object, "kind"), "type",
                                              type_of(event), "reason", event->reason));
    if (sl_client_load(client, SL_LANE_EVENTS) >= MAX_QUEUED_EVENTS)
        return;

    sl_request request = sl_event_request(&arena, object, event);
    sl_client_send(client, SL_LANE_EVENTS, &request, on_reply, NULL);
}
