#include "cli/plugin_driver.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"

#define EXAMPLE_METRIC "example"
#define EXAMPLE_UID "00000000-0000-4000-8000-000000000000"

static int read_mapping(sl_arena *arena, const char *path, const char *text, json_t **ret,
                        sl_error *err)
{
    SL_AUTO_BUF source = {0};
    int r = 0;
    if (path)
        r = sl_file_read(path, SL_RPC_MAX_REPLY_BYTES, &source, err);
    else
        sl_buf_puts(&source, text);
    if (r == 0)
        r = sl_yaml_parse(sl_buf_text(&source), source.length, ret, err);
    if (r < 0)
        return r;
    sl_arena_json(arena, *ret);
    if (!json_is_object(*ret))
        return sl_error_set(err, -EINVAL, "must be a mapping%s",
                            path ? "" : ", such as '{url: ...}', or else @FILE");
    return 0;
}

static int read_inputs(sl_driver *driver, const sl_args *args)
{
    sl_error err;
    const char *config = sl_arg(args, "config"), *resource = sl_arg(args, "resource");
    json_t *value = NULL;
    if (config && read_mapping(args->arena, sl_skip_prefix(config, "@"), config, &value, &err) < 0)
        return sl_misuse(args, "--config: %s", err.text);
    driver->config_json = value ? sl_arena_own(args->arena, sl_json_dump(value)) : "";
    if (resource && read_mapping(args->arena, resource, NULL, &driver->resource, &err) < 0)
        return sl_misuse(args, "--resource: %s", err.text);

    return sl_arg_duration(args, "timeout", 1, &driver->options.start_ms);
}

/* A bare name is a file here, else a bundled plugin, else a program on PATH, such as `python3`. */
static const char *find_program(sl_arena *arena, const char *name)
{
    if (strchr(name, '/') || access(name, F_OK) == 0)
        return name;
    sl_strings places = {0}, folders = sl_split(arena, getenv("PATH"), ':');
    *SL_PUSH(arena, places) = sl_bundled_path(arena, name);
    SL_EACH (folder, folders)
        *SL_PUSH(arena, places) = sl_arena_format(arena, "%s/%s", *folder, name);
    SL_EACH (place, places)
        if (access(*place, X_OK) == 0)
            return *place;
    return name;
}

static int read_program(sl_driver *driver, const sl_args *args)
{
    const char *operand = args->operands.items[0], *kind = sl_arg(args, "kind");
    if (kind && !sl_one_of(kind, SL_STRINGS("step", "metric")))
        return sl_misuse(args, "--kind must be step or metric");
    sl_strings env = sl_arg_all(args, "env");
    SL_EACH (variable, env)
        if (!strchr(*variable, '='))
            return sl_misuse(args, "--env takes NAME=VALUE");

    driver->kind_given = kind;
    driver->options.socket = sl_skip_prefix(operand, "unix://");
    driver->options.program = (sl_program){
        .name = sl_or(sl_arg(args, "name"), basename(operand)),
        .role = sl_equal(kind, "metric") ? SL_ROLE_METRIC : SL_ROLE_STEP,
        .path = find_program(args->arena, sl_or(sl_skip_prefix(operand, "file://"), operand)),
        .args = {args->operands.items + 1, args->operands.count - 1},
        .env = env,
    };
    return SL_EXIT_OK;
}

static void on_ready(json_t *about, void *userdata)
{
    sl_driver *driver = userdata;
    driver->about = sl_arena_json(driver->arena, json_incref(about));
    driver->announced = true;
    uv_stop(&driver->loop);
}

static void on_down(int code, const char *why, void *userdata)
{
    sl_driver *driver = userdata;
    driver->announced = sl_instance_announced(driver->instance);
    driver->instance = NULL;
    driver->down_code = code;
    driver->down_why = sl_arena_strdup(driver->arena, why);
    uv_stop(&driver->loop);
}

int sl_driver_open(sl_driver *driver, const sl_args *args)
{
    *driver = (sl_driver){
        args->arena,
        .options = {.on_ready = on_ready, .on_down = on_down, .userdata = driver},
    };
    int code = read_program(driver, args);
    if (code == SL_EXIT_OK)
        code = read_inputs(driver, args);
    if (code != SL_EXIT_OK)
        return code;

    /* Our lines and the plugin's, which go to standard error, then keep their order in a pipe. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    uv_loop_init(&driver->loop);
    uv_timer_init(&driver->loop, &driver->alarm);
    driver->host = (sl_host){&driver->loop};
    return SL_EXIT_OK;
}

void sl_driver_close(sl_driver *driver)
{
    sl_instance_retire(driver->instance);
    sl_host_done(&driver->host);
    uv_close((uv_handle_t *)&driver->alarm, NULL);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    uv_loop_close(&driver->loop);
}

static bool start_once(sl_driver *driver)
{
    driver->instance = sl_instance_start(&driver->host, &driver->options);
    while (driver->instance && !driver->about)
        uv_run(&driver->loop, UV_RUN_ONCE);
    return driver->instance;
}

bool sl_driver_start(sl_driver *driver)
{
    if (start_once(driver) || driver->kind_given || driver->down_code != -SL_EWRONGKIND)
        return driver->instance;

    fputs("sluice: trying it as a metric plugin for Argo Rollouts (--kind metric)\n", stderr);
    driver->options.program.role = SL_ROLE_METRIC;
    return start_once(driver);
}

bool sl_driver_serves(const sl_driver *driver, sl_plugin_role role)
{
    if (driver->kind_given)
        return role == driver->options.program.role;
    return sl_json_bool(driver->about, role == SL_ROLE_STEP ? "serves_steps" : "serves_metrics");
}

static json_t *example_object(sl_arena *arena, sl_plugin_role role)
{
    return sl_arena_pack(arena, "{s:s, s:s, s:{s:s, s:s, s:s}, s:{}, s:{}}", "apiVersion",
                         "argoproj.io/v1alpha1", "kind",
                         role == SL_ROLE_STEP ? "Rollout" : "AnalysisRun", "metadata", "namespace",
                         "default", "name", "example", "uid", EXAMPLE_UID, "spec", "status");
}

static json_t *describe_resource(sl_driver *driver, sl_plugin_role role)
{
    json_t *object = driver->resource ? driver->resource : example_object(driver->arena, role);
    return sl_arena_pack(driver->arena, "{s:s*, s:s, s:s*, s:s, s:s}", "kind",
                         sl_json_str(object, "kind"), "namespace",
                         sl_or(sl_json_str(object, "metadata", "namespace"), "default"), "name",
                         sl_json_str(object, "metadata", "name"), "uid",
                         sl_or(sl_json_str(object, "metadata", "uid"), EXAMPLE_UID), "json",
                         sl_arena_own(driver->arena, sl_json_dump(object)));
}

static const char *describe_metric(sl_driver *driver)
{
    json_t *metric = sl_arena_pack(driver->arena, "{s:s}", "name", EXAMPLE_METRIC);
    json_object_set_new(sl_json_ensure(metric, "provider", "plugin"), driver->options.program.name,
                        sl_json_load(sl_or(driver->config_json, "{}")));
    return sl_arena_own(driver->arena, sl_json_dump(metric));
}

json_t *sl_driver_request(sl_driver *driver, sl_plugin_role role)
{
    json_t *request = sl_arena_json(driver->arena, json_object());
    const char *id = sl_arena_format(driver->arena, "cli-%" PRIx64 "-%" PRIx64,
                                     (uint64_t)sl_now_ms(), uv_hrtime());
    sl_json_set(request, "resource", describe_resource(driver, role));
    sl_json_set_str(request, "plugin_name", driver->options.program.name);
    sl_json_set_str(request, "config_json", driver->config_json);
    if (role == SL_ROLE_STEP) {
        sl_json_set_str(request, "execution_id", id);
        sl_json_set_str(request, "stable_revision", "stable");
        sl_json_set_str(request, "new_revision", "new");
    } else {
        sl_json_set_str(request, "measurement_id", id);
        sl_json_set_str(request, "metric_name", EXAMPLE_METRIC);
        sl_json_set_str(request, "metric_json", describe_metric(driver));
    }
    return request;
}

json_t *sl_driver_follow(sl_driver *driver, json_t *request, const sl_reply *reply)
{
    json_t *next = sl_arena_json(driver->arena, json_copy(request));
    if (json_object_get(request, "execution_id")) {
        if (sl_json_str(reply->body, "status_json") && !sl_equal(sl_reply_phase(reply), "ERROR"))
            sl_json_set(next, "status_json", sl_json_at(reply->body, "status_json"));
        return next;
    }
    json_t *measurement = sl_arena_pack(driver->arena, "{s:s}", "phase", "Running");
    sl_json_set_time(measurement, "startedAt", sl_now_ms());
    sl_json_set(measurement, "metadata", sl_json_at(reply->body, "metadata"));
    sl_json_set(next, "metadata", sl_json_at(reply->body, "metadata"));
    sl_json_set_str(next, "measurement_json",
                    sl_arena_own(driver->arena, sl_json_dump(measurement)));
    return next;
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_driver_call *call = userdata;
    sl_arena *arena = call->driver->arena;
    call->exchange = NULL;
    call->took_ms = sl_monotonic_ms() - call->reply.started_ms;
    call->reply = (sl_reply){reply->code, sl_arena_strdup(arena, reply->error),
                             sl_arena_json(arena, json_incref(reply->body))};
    uv_stop(&call->driver->loop);
}

sl_driver_call *sl_driver_send(sl_driver *driver, const char *method, json_t *request)
{
    sl_driver_call *call = SL_NEW(driver->arena, sl_driver_call, 1);
    *call = (sl_driver_call){driver, .reply.started_ms = sl_monotonic_ms()};
    sl_instance_request options = {sl_method_find(method), request,
                                   .timeout_ms = driver->options.start_ms, .on_reply = on_reply,
                                   .userdata = call};
    sl_error err;
    int r = driver->instance ? sl_instance_call(driver->instance, &options, &call->exchange, &err)
                             : sl_error_set(&err, driver->down_code, "%s", driver->down_why);
    if (r < 0)
        call->reply = (sl_reply){r, sl_arena_strdup(driver->arena, err.text)};
    return call;
}

void sl_driver_cancel(sl_driver_call *call)
{
    if (call->exchange)
        call->reply = (sl_reply){-ECANCELED, "interrupted"};
    sl_instance_cancel(SL_TAKE(call->exchange));
}

const sl_reply *sl_driver_await(sl_driver_call *call)
{
    while (call->exchange && !call->driver->interrupted)
        uv_run(&call->driver->loop, UV_RUN_ONCE);
    sl_driver_cancel(call);
    return &call->reply;
}

static void on_alarm(uv_timer_t *alarm)
{
    uv_stop(alarm->loop);
}

void sl_driver_sleep(sl_driver *driver, int64_t ms)
{
    uv_update_time(&driver->loop);
    uv_timer_start(&driver->alarm, on_alarm, (uint64_t)ms, 0);
    while (uv_is_active((uv_handle_t *)&driver->alarm) && driver->instance && !driver->interrupted)
        uv_run(&driver->loop, UV_RUN_ONCE);
    uv_timer_stop(&driver->alarm);
}

const char *sl_reply_phase(const sl_reply *reply)
{
    return sl_or(sl_skip_prefix(sl_json_str(reply->body, "phase"), "PHASE_"), "");
}
