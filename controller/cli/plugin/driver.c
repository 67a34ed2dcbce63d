#include "cli/plugin/driver.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "io/confine.h"
#include "plugin/config.h"

/* A bare name is a file here, else a bundled plugin, else a program on PATH, such as `python3`. */
static const char *find_program(sl_arena *arena, const char *name)
{
    if (access(name, F_OK) == 0 || strchr(sl_bundled_program(name), '/'))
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

const char *sl_driver_list_kinds(sl_arena *arena, const char *suffix, const char *separator)
{
    sl_strings names = {0};
    SL_EACH_PLUGIN_KIND (kind)
        *SL_PUSH(arena, names) = sl_arena_format(arena, "%s%s", kind->name, suffix);
    return sl_join(arena, names, separator);
}

static const sl_plugin_kind *kind_named(const char *name)
{
    SL_EACH_PLUGIN_KIND (kind)
        if (sl_equal(kind->name, name))
            return kind;
    return NULL;
}

static int read_program(sl_driver *driver, const sl_args *args)
{
    const char *operand = args->operands.items[0], *kind_name = sl_arg(args, "kind");
    const sl_plugin_kind *kind = kind_name ? kind_named(kind_name) : &sl_plugin_kinds[0];
    if (!kind)
        return sl_misuse(args, "--kind must be %s", sl_driver_list_kinds(args->arena, "", " or "));
    sl_strings env = sl_arg_all(args, "env");
    SL_EACH (variable, env)
        if (!strchr(*variable, '='))
            return sl_misuse(args, "--env takes NAME=VALUE");

    if (strstr(operand, "://") && !sl_skip_prefix(operand, "file://") &&
        !sl_skip_prefix(operand, "script://") && !sl_skip_prefix(operand, "unix://"))
        return sl_misuse(args,
                         "this command fetches nothing: download the program, and give its path");

    driver->kind_given = kind_name;
    driver->options.socket = sl_skip_prefix(operand, "unix://");
    const char *script = sl_skip_prefix(operand, "script://");
    if (script && kind->no_scripts)
        return sl_misuse(args, "a %s cannot be a script; write it with an SDK", kind->name);
    driver->options.script = script;
    bool is_bundled_name = !sl_equal(sl_bundled_program(operand), operand);
    driver->options.program = (sl_program){
        .name = sl_or(sl_arg(args, "name"), is_bundled_name ? operand : basename(operand)),
        .kind = kind,
        .path = script
                    ? script
                    : find_program(args->arena, sl_or(sl_skip_prefix(operand, "file://"), operand)),
        .args = {args->operands.items + 1, args->operands.count - 1},
        .env = env,
    };
    return SL_EXIT_OK;
}

/* The name under which the controller knows the bundled program at that path, or NULL. */
static const char *bundled_name(sl_arena *arena, const char *path)
{
    SL_EACH_PLUGIN_KIND (kind)
        for (const char *const *name = kind->bundled; *name; name++)
            if (sl_equal(path, sl_bundled_path(arena, *name)))
                return *name;
    return NULL;
}

static int read_limits(sl_driver *driver, const sl_args *args)
{
    sl_program *program = &driver->options.program;
    bool bundled = sl_equal(program->path, sl_bundled_path(args->arena, basename(program->path)));
    sl_plugin_spec *entry = SL_NEW(args->arena, sl_plugin_spec, 1);
    *entry = (sl_plugin_spec){
        .name = bundled_name(args->arena, program->path), /* decides what isolation keeps */
        .source = bundled ? SL_PLUGIN_BUNDLED : SL_PLUGIN_FILE,
        .isolate = sl_arg_on(args, "isolate") ? SL_ISOLATE_YES : SL_ISOLATE_NO,
    };
    sl_error why;
    if (sl_plugin_memory_parse(sl_or(sl_arg(args, "memory"), "0"), &entry->memory_bytes, &why) < 0)
        return sl_misuse(args, "--memory %s", why.text);
    if (driver->options.socket && (entry->isolate || entry->memory_bytes))
        return sl_misuse(args, "--isolate and --memory cannot apply to a sidecar");
    sl_confine_hide(sl_arg(args, "kubeconfig"));
    program->entry = entry;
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

static void set_up_loop(sl_driver *driver)
{
    driver->options.on_ready = on_ready;
    driver->options.on_down = on_down;
    driver->options.userdata = driver;
    uv_loop_init(&driver->loop);
    uv_timer_init(&driver->loop, &driver->alarm);
    uv_signal_init(&driver->loop, &driver->interrupt);
    driver->interrupt.data = driver;
    driver->host = (sl_host){&driver->loop};
}

int sl_driver_open(sl_driver *driver, const sl_args *args)
{
    *driver = (sl_driver){args->arena};
    int code = read_program(driver, args);
    if (code == SL_EXIT_OK)
        code = read_limits(driver, args);
    if (code == SL_EXIT_OK)
        code = sl_driver_inputs_read(args, &driver->inputs);
    if (code == SL_EXIT_OK)
        code = sl_arg_duration(args, "timeout", 1, &driver->options.start_ms);
    if (code != SL_EXIT_OK)
        return code;

    /* The plugin's lines go to standard error. Line buffering keeps ours in order with them in a
     * pipe. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    set_up_loop(driver);
    return SL_EXIT_OK;
}

static void on_interrupt(uv_signal_t *interrupt, int signal_number)
{
    (void)signal_number;
    ((sl_driver *)interrupt->data)->interrupted = true;
}

void sl_driver_catch_interrupt(sl_driver *driver)
{
    uv_signal_start_oneshot(&driver->interrupt, on_interrupt, SIGINT);
}

void sl_driver_close(sl_driver *driver)
{
    sl_instance_retire(driver->instance);
    sl_host_done(&driver->host);
    uv_close((uv_handle_t *)&driver->alarm, NULL);
    uv_close((uv_handle_t *)&driver->interrupt, NULL);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    uv_loop_close(&driver->loop);
}

static bool start_once(sl_driver *driver)
{
    driver->about = NULL;
    driver->instance = sl_instance_start(&driver->host, &driver->options);
    while (driver->instance && !driver->about)
        uv_run(&driver->loop, UV_RUN_ONCE);
    return driver->instance;
}

/* A plugin for Argo Rollouts starts only with the cookie of its own kind, so each is tried. */
bool sl_driver_start(sl_driver *driver)
{
    sl_program *program = &driver->options.program;
    while (!start_once(driver) && !driver->kind_given && driver->down_code == -SL_EWRONGKIND &&
           program->kind->id + 1 < SL_PLUGIN_KIND_COUNT) {
        program->kind = &sl_plugin_kinds[program->kind->id + 1];
        fprintf(stderr, "sluice: trying it as a %s plugin for Argo Rollouts (--kind %s)\n",
                program->kind->name, program->kind->name);
    }
    return driver->instance;
}

bool sl_driver_serves(const sl_driver *driver, const sl_plugin_kind *kind)
{
    if (driver->kind_given)
        return kind == driver->options.program.kind;
    return sl_json_bool(driver->about, kind->serves_field);
}

bool sl_driver_lacks(const sl_driver *driver, const sl_plugin_kind *kind, const char *method)
{
    const char *name = sl_arena_format(driver->arena, "%s/%s", kind->service, method);
    return driver->instance && sl_instance_lacks(driver->instance, sl_method_find(name));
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

sl_driver_call *sl_driver_send(sl_driver *driver, const sl_plugin_kind *kind, const char *method,
                               json_t *request)
{
    if (driver->on_sent)
        driver->on_sent(driver, kind, method, request);
    method = sl_arena_format(driver->arena, "%s/%s", kind->service, method);
    sl_driver_call *call = SL_NEW(driver->arena, sl_driver_call, 1);
    *call = (sl_driver_call){driver, .reply.started_ms = sl_monotonic_ms()};
    sl_instance_request options = {sl_method_find(method), request,
                                   driver->inputs.secrets, .timeout_ms = driver->options.start_ms,
                                   .on_reply = on_reply,   .userdata = call};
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
    if (call->driver->on_answered)
        call->driver->on_answered(&call->reply, call->took_ms);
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

bool sl_reply_is_good(const sl_reply *reply)
{
    return reply->code == 0 && sl_one_of(sl_reply_phase(reply), SL_STRINGS("", "SUCCESSFUL"));
}

bool sl_reply_is_error(const sl_reply *reply)
{
    return reply->code < 0 || sl_one_of(sl_reply_phase(reply), SL_STRINGS("ERROR", "FATAL"));
}
