#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_heap.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/health_scripts.h"
#include "cli/subcommands.h"
#include "engine/engine.h"
#include "io/confine.h"
#include "web/monitor.h"
#include "web/webhook.h"

#define CONTROLLERS "chart,appset,application,rollout,analysis"
#define LEAST_RENDER_MEMORY (256 * SL_MIB) /* helm needs half of it only to start */
#define MOST_OPEN_FILES ((rlim_t)65536)

typedef struct controller {
    sl_engine *engine;
    sl_server *server;
    sl_webhook webhook;
    sl_monitor monitor;
    uv_signal_t signals[2];
    int exit_code;
} controller;

static void stop(controller *self)
{
    for (size_t i = 0; i < SL_COUNT(self->signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    sl_server_close(self->server);
    sl_monitor_done(&self->monitor);
    sl_engine_close(self->engine);
}

static void on_signal(uv_signal_t *handle, int number)
{
    sl_log(SL_LOG_INFO, NULL, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    stop(handle->data);
}

static void on_failure(const char *problem, void *userdata)
{
    controller *self = userdata;
    self->exit_code = sl_fail("%s", problem);
    stop(self);
}

static int start(controller *self, uv_loop_t *loop, const char *listen, sl_engine_options *options)
{
    sl_error err;
    options->failed = on_failure;
    options->userdata = self;
    if (sl_server_new(loop, listen, &self->server, &err) < 0)
        return sl_fail("%s; choose another address with --listen", err.text);
    if (sl_engine_new(loop, options, &self->engine, &err) < 0) {
        sl_server_close(self->server);
        return sl_fail("%s", err.text);
    }
    sl_webhook_serve(&self->webhook, self->server, self->engine);
    sl_monitor_serve(&self->monitor, self->server, self->engine);

    for (size_t i = 0; i < SL_COUNT(self->signals); i++) {
        uv_signal_init(loop, &self->signals[i]);
        self->signals[i].data = self;
        uv_signal_start(&self->signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    return SL_EXIT_OK;
}

/* The words of a flag that may be repeated or hold commas, added to `words` once each. */
static sl_strings add_words(const sl_args *args, const char *flag, sl_strings words)
{
    sl_strings given = sl_arg_all(args, flag);
    const char *text = given.count ? sl_join(args->arena, given, ",") : sl_arg(args, flag);
    sl_strings pieces = sl_split(args->arena, text, ',');
    SL_EACH (piece, pieces)
        if (!sl_contains(words, *piece))
            *SL_PUSH(args->arena, words) = *piece;
    return words;
}

static int configure_log(const sl_args *args)
{
    sl_log_level level = SL_LOG_INFO;
    const char *format = sl_arg(args, "log-format");
    if (!sl_log_level_parse(sl_arg(args, "log-level"), &level))
        return sl_misuse(args, "--log-level must be debug, info, warn or error");
    if (!sl_one_of(format, SL_STRINGS("text", "json")))
        return sl_misuse(args, "--log-format must be text or json");
    sl_log_configure(level, sl_equal(format, "json"));
    return SL_EXIT_OK;
}

static const char *cache_folder(const sl_args *args)
{
    const char *home = getenv("HOME"), *shared = getenv("XDG_CACHE_HOME");
    if (sl_empty(shared))
        shared = sl_arena_format(args->arena, "%s/.cache", sl_or(home, ""));
    return sl_or(sl_arg(args, "cache-dir"),
                 sl_arena_format(args->arena, "%s/sluice/controller", shared));
}

/* Instances that share a fleet each need a Lease of their own. */
static const char *lease_name(const sl_args *args, const sl_settings *settings)
{
    sl_strings parts = {0};
    *SL_PUSH(args->arena, parts) = "sluice";
    if (settings->instance_id)
        *SL_PUSH(args->arena, parts) = settings->instance_id;
    SL_EACH (namespace, settings->namespaces)
        *SL_PUSH(args->arena, parts) = *namespace;
    return sl_or(sl_arg(args, "lease-name"), sl_join(args->arena, parts, "."));
}

static int read_render_limits(const sl_args *args, sl_process_limits *ret)
{
    char *unit = NULL;
    long long count = strtoll(sl_arg(args, "render-memory"), &unit, 10);
    size_t scale = sl_equal(unit, "Mi") ? SL_MIB : sl_equal(unit, "Gi") ? 1024 * SL_MIB : 0;
    if (count < 0 || __builtin_mul_overflow(count, scale, &ret->memory_bytes) ||
        ret->memory_bytes < LEAST_RENDER_MEMORY)
        return sl_misuse(args, "--render-memory must be a whole number of Mi or Gi, at least %zuMi",
                         LEAST_RENDER_MEMORY / SL_MIB);
    int64_t cpu_ms = 0;
    int code = sl_arg_duration(args, "render-cpu-time", SL_SECOND, &cpu_ms);
    ret->cpu_seconds = cpu_ms / SL_SECOND;
    return code;
}

static int read_flags(const sl_args *args, sl_engine_options *options)
{
    sl_settings *settings = &options->settings;
    *settings = (sl_settings){.config_map = sl_arg(args, "config-map"),
                              .instance_id = sl_or(sl_arg(args, "instance-id"), NULL),
                              .namespaces = add_words(args, "namespaces", (sl_strings){0}),
                              .chart_dry_run = sl_arg_on(args, "chart-dry-run")};
    sl_sort(settings->namespaces);
    options->cache_folder = cache_folder(args);
    options->lease_name = lease_name(args, settings);
    options->elect = sl_arg_on(args, "leader-elect");

    options->controllers = add_words(args, "controllers", (sl_strings){0});
    sl_strings known = sl_split(args->arena, CONTROLLERS, ',');
    SL_EACH (name, options->controllers)
        if (!sl_contains(known, *name))
            return sl_misuse(args, "--controllers: \"%s\" is not one of " CONTROLLERS, *name);

    if (configure_log(args) || read_render_limits(args, &options->render_limits) ||
        sl_arg_duration(args, "chart-interval", 100, &settings->chart_interval_ms) ||
        sl_arg_duration(args, "lease-duration", 2 * SL_SECOND, &options->lease_duration_ms))
        return SL_EXIT_MISUSE;
    options->lease_duration_ms -= options->lease_duration_ms % SL_SECOND;
    return SL_EXIT_OK;
}

static void set_up_isolation(const sl_args *args, sl_engine_options *options)
{
    sl_confine_hide(options->cache_folder);
    SL_EACH (path, options->cluster->private_files)
        sl_confine_hide(*path);
    sl_error why;
    if (sl_confine_available(&why) < 0)
        sl_log(SL_LOG_WARN, NULL, "renders and bundled plugins are not isolated: %s", why.text);
    else
        options->render_limits.isolate = !sl_arg_on(args, "no-render-isolation");
}

/* Each cluster takes about six descriptors, and the usual soft limit is 1,024. A container's hard
 * limit may be a billion, and some programs that we start close every descriptor up to theirs. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= MOST_OPEN_FILES)
        return;
    limit.rlim_cur = SL_MIN(limit.rlim_max, MOST_OPEN_FILES);
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        sl_log(SL_LOG_WARN, NULL, "cannot raise the limit of open files; set it with ulimit -n");
}

static int run(const sl_args *args)
{
    sl_kube_config cluster;
    sl_engine_options options = {.cluster = &cluster};
    if (read_flags(args, &options) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    if (sl_read_health_scripts(args, &options.settings.health_scripts) != SL_EXIT_OK)
        return SL_EXIT_FAILED;

    sl_error err;
    if (sl_kube_config_load(args->arena, sl_arg(args, "kubeconfig"), sl_arg(args, "context"),
                            &cluster, &err) < 0)
        return sl_fail("%s", err.text);
    raise_file_limit();
    set_up_isolation(args, &options);
    sl_settings *settings = &options.settings;
    settings->home_namespace =
        sl_or(sl_arg(args, "home-namespace"), cluster.in_cluster ? cluster.namespace : "sluice");
    *SL_PUSH(args->arena, settings->application_namespaces) = settings->home_namespace;
    settings->application_namespaces =
        add_words(args, "application-namespaces", settings->application_namespaces);

    /* Each of glibc's arenas keeps its own freed memory, and our threads seldom contend. */
    mallopt(M_ARENA_MAX, 2);
    /* A pass frees all that it made at once. glibc's fast bins would put off joining those pieces
     * until they have left the processor's cache, so that a large pass cost more for each object.
     */
    mallopt(M_MXFAST, 0);

    sl_json_heap_start();
    uv_loop_t loop;
    uv_loop_init(&loop);
    controller self = {0};
    self.exit_code = start(&self, &loop, sl_arg(args, "listen"), &options);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return self.exit_code;
}

const sl_subcommand sl_controller_command = {
    .name = "controller",
    .summary = "Run the controller",
    .examples = "sluice controller\n"
                "sluice controller --controllers rollout,analysis --leader-elect\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            {"home-namespace", 0, "NAME",
             "Where its configuration, Lease, Secrets and Applications are; else the pod's, or "
             "sluice"},
            {"config-map", 0, "NAME", "Its ConfigMap", "sluice-config"},
            {"controllers", 0, "LIST", "The parts to run", CONTROLLERS},
            {"namespaces", 0, "LIST", "Manage Rollouts and AnalysisRuns in these alone"},
            {"application-namespaces", 0, "LIST", "Manage Applications and sets in these too"},
            {"instance-id", 0, "ID",
             "Manage only objects whose controller-instance-id label is ID"},
            {"listen", 0, "HOST:PORT", "For /metrics, /healthz, /readyz and /webhook",
             "127.0.0.1:8090"},
            {"leader-elect", 0, NULL, "Work only while holding a Lease"},
            {"lease-name", 0, "NAME", "Else sluice, followed by the instance id and namespaces"},
            {"lease-duration", 0, "DURATION", "How long a silent leader keeps the Lease", "15s"},
            {"chart-interval", 0, "DURATION", "Between looks at a registry or repository", "1m"},
            {"chart-dry-run", 0, NULL, "Log chart updates instead of making them"},
            {"cache-dir", 0, "FOLDER", "For charts, repositories and plugins; else under ~/.cache"},
            {"render-memory", 0, "SIZE", "Memory for one run of helm, kustomize or git", "1Gi"},
            {"render-cpu-time", 0, "DURATION", "CPU time for one such run", "1m"},
            {"no-render-isolation", 0, NULL, "Do not confine helm, kustomize and Jsonnet"},
            SL_HEALTH_SCRIPTS_FLAG,
            {"log-level", 0, "LEVEL", "debug, info, warn or error", "info"},
            {"log-format", 0, "FORMAT", "text or json", "text"},
            {0},
        },
    .run = run,
};
