#include "web/monitor.h"

#include "base/alloc.h"
#include "base/json_heap.h"
#include "base/metrics.h"

static const sl_metric build_info = {"sluice_build_info", "Always 1; its label is the version."};
static const sl_metric leader = {"sluice_leader", "1 while this replica leads, else 0."};
static const sl_metric heap_bytes = {"sluice_heap_bytes", "Memory that is allocated and in use."};
static const sl_metric queue_depth = {"sluice_queue_depth", "Objects that wait to be planned."};

static void serve_health(sl_web_request *request, sl_web_response *response, void *engine)
{
    (void)request, (void)engine;
    sl_buf_puts(&response->body, "ok\n");
}

static void serve_readiness(sl_web_request *request, sl_web_response *response, void *engine)
{
    (void)request;
    sl_error why;
    bool ready = sl_engine_ready(engine, &why);
    response->status = ready ? 200 : 503;
    sl_buf_printf(&response->body, "%s\n", ready ? "ok" : why.text);
}

static void write_gauge(sl_buf *out, const sl_metric *gauge, const char *const *labels,
                        double value)
{
    sl_gauge_heading(out, gauge);
    sl_gauge_sample(out, gauge, labels, value);
}

static void serve_metrics(sl_web_request *request, sl_web_response *response, void *userdata)
{
    (void)request;
    sl_monitor *monitor = userdata;
    const sl_engine *engine = monitor->engine;
    sl_buf *out = &response->body;
    response->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_gauge(out, &build_info, SL_STRINGS("version", SLUICE_VERSION), 1);
    write_gauge(out, &leader, NULL, sl_engine_leading(engine));
    write_gauge(out, &queue_depth, NULL, (double)sl_engine_backlog(engine));
    write_gauge(out, &heap_bytes, NULL, (double)(sl_heap_bytes() + sl_json_heap_bytes()));
    sl_metrics_write(out);
    /* Only the leader reports objects. A standby sees the same ones, and would double every
     * sum. */
    if (sl_engine_leading(engine))
        sl_object_gauges_write(&monitor->gauges, engine, out);
}

void sl_monitor_done(sl_monitor *monitor)
{
    sl_object_gauges_done(&monitor->gauges);
}

void sl_monitor_serve(sl_monitor *monitor, sl_server *server, sl_engine *engine)
{
    monitor->engine = engine;
    sl_server_route(server, (sl_web_route){"GET", "/healthz", serve_health, engine});
    sl_server_route(server, (sl_web_route){"GET", "/readyz", serve_readiness, engine});
    sl_server_route(server, (sl_web_route){"GET", "/metrics", serve_metrics, monitor});
}
