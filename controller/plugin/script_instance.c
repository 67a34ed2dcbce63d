/* An instance that has no process of its own, and runs a script for each call. */

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/file_stamp.h"
#include "plugin/instance_type.h"
#include "plugin/message.h"
#include "plugin/script_call.h"
#include "plugin/script_file.h"

#define MAX_RUNNING 32
#define MAX_PRINTED_LINES 20

/* Its timer runs out at the next deadline, or at once when a waiting call may start. */
typedef struct script_instance {
    sl_instance base;
    sl_program program;
    sl_file_stamp stamp;
    size_t running;
} script_instance;

typedef struct script_exchange {
    sl_instance_exchange base;
    sl_arena arena;
    json_t *input;
    int64_t deadline_ms;
    sl_child *child; /* NULL while it waits for its turn */

    json_t *log, *printed;
    char *last_line, *last_error;
    bool last_line_cut;
} script_exchange;

static void on_timer(uv_timer_t *timer);

static script_instance *instance_of(const script_exchange *exchange)
{
    return (script_instance *)exchange->base.instance;
}

/* ---- One run. */

static void on_line(const char *line, bool is_error, void *userdata)
{
    script_exchange *exchange = userdata;
    if (sl_has_only(line, " \t"))
        return;
    /* Only here is it known that a line was cut, perhaps in the middle of a secret. */
    SL_AUTO_ARENA arena = {0};
    bool cut = strlen(line) >= SL_OUTPUT_MAX_LINE_BYTES - 1;
    if (cut)
        line = sl_redact_fragment(&arena, line, exchange->base.instance->secret_forms);
    json_auto_t *text = sl_json_text(line);

    sl_replace(is_error ? &exchange->last_error : &exchange->last_line, json_string_value(text));
    if (!is_error)
        exchange->last_line_cut = cut;
    if (!is_error && json_array_size(exchange->printed) < MAX_PRINTED_LINES)
        json_array_append(exchange->printed, text);
    if (json_array_size(exchange->log) == SL_STEP_LOG_LINES)
        json_array_remove(exchange->log, 0);
    json_array_append(exchange->log, text);
}

/* The reply takes the same way as one from the wire, so that the same checks apply. */
static void answer(script_exchange *exchange, int r, const sl_script_result *result, sl_error *why)
{
    const sl_method *method = exchange->base.options.method;
    json_t *reply = NULL;
    json_auto_t *body = NULL;
    SL_AUTO_BUF bytes = {0};
    if (r == 0)
        r = sl_script_reply(&exchange->arena, method, exchange->input, result, &reply, why);
    if (r == 0)
        r = sl_message_encode(method->response, reply, &bytes, why);
    if (r < 0)
        sl_error_prefix(why, "%s%s", r == -EBADMSG ? "invalid reply to " : "", method->name);
    else
        r = sl_exchange_read_reply(&exchange->base, &bytes, &body, why);
    const char *error =
        r < 0 ? sl_redact_message(&exchange->arena, why->text, exchange->base.secret_forms) : NULL;
    sl_exchange_finish(&exchange->base, (sl_reply){r, error, body});
}

static void on_script_exit(sl_child *child, const char *how, void *userdata)
{
    script_exchange *exchange = userdata;
    script_instance *self = instance_of(exchange);
    exchange->child = NULL;
    self->running--;

    sl_script_result result = {
        .status = sl_child_exit_status(child),
        .how = how,
        .last_line = exchange->last_line,
        .last_line_cut = exchange->last_line_cut,
        .last_error = exchange->last_error,
        .log = exchange->log,
        .printed = exchange->printed,
    };
    sl_error why;
    /* An interpreter opens the script by its name, so it may have read half of it, or another. */
    int r = sl_file_stamp_holds(&self->stamp, self->program.path)
                ? 0
                : sl_error_set(&why, -ESTALE, "%s changed while it ran", self->program.path);
    for (size_t i = 0; i < SL_SCRIPT_FILE_COUNT && r == 0; i++)
        r = sl_script_read_file(&exchange->arena, sl_child_folder(child), sl_script_variables[i],
                                &result.files[i], &why);
    answer(exchange, r, &result, &why);
    sl_instance_stop_if_drained(&self->base);
}

/* "plugin acme/check: rollout shop/cart, step 2" */
static const char *subject_of(script_exchange *exchange)
{
    sl_arena *arena = &exchange->arena;
    const json_t *input = exchange->input, *resource = sl_json_at(input, "resource");
    const char *kind = sl_or(sl_json_str(resource, "kind"), "object");
    int64_t step = sl_json_int(input, "step_index") + 1;
    const char *part = "";
    if (sl_json_at(input, "metric_name"))
        part = sl_arena_format(arena, ", metric %s", sl_json_str(input, "metric_name"));
    else if (sl_json_at(input, "wave_index") && sl_equal(kind, "ApplicationSet"))
        part = sl_arena_format(arena, ", wave %" PRId64 ", gate %" PRId64,
                               sl_json_int(input, "wave_index") + 1, step);
    else if (sl_json_at(input, "step_index"))
        part = sl_arena_format(arena, ", step %" PRId64, step);
    return sl_arena_format(arena, "plugin %s: %s %s/%s%s", exchange->base.instance->name,
                           sl_lower(sl_arena_strdup(arena, kind)),
                           sl_or(sl_json_str(resource, "namespace"), ""),
                           sl_or(sl_json_str(resource, "name"), ""), part);
}

static bool is_current(const sl_instance *instance)
{
    const script_instance *self = (const script_instance *)instance;
    return sl_file_stamp_holds(&self->stamp, self->program.path);
}

static int run(script_exchange *exchange, sl_error *err)
{
    script_instance *self = instance_of(exchange);
    sl_arena *arena = &exchange->arena;
    /* Its sha256 was checked when the instance began. */
    if (!is_current(&self->base))
        return sl_error_set(err, -ESTALE, "%s changed while the call waited", self->program.path);

    sl_child_options options = {
        .subject = subject_of(exchange),
        .input = sl_arena_format(arena, "%s\n", sl_arena_own(arena, sl_json_dump(exchange->input))),
        .file_variables = sl_script_variables,
        .secret_forms = self->base.secret_forms,
        .on_output = on_line,
        .on_exit = on_script_exit,
        .userdata = exchange,
    };
    *SL_PUSH(arena, options.args) = sl_script_verb(exchange->base.options.method);
    SL_EACH (arg, self->program.args)
        *SL_PUSH(arena, options.args) = *arg;
    int r = sl_launch_once(self->base.host, &self->program, options, &exchange->child, err);
    self->running += r == 0;
    return r;
}

/* ---- Turns and deadlines. */

static int check_deadline(const script_exchange *exchange, sl_error *err)
{
    if (sl_monotonic_ms() < exchange->deadline_ms)
        return 0;
    const sl_instance_request *options = &exchange->base.options;
    sl_time_text timeout = sl_duration_format(options->timeout_ms);
    if (!exchange->child)
        return sl_error_set(err, -ETIMEDOUT, "%s timed out: it waited %s behind %d other calls",
                            options->method->name, timeout.text, MAX_RUNNING);
    return sl_error_set(err, -ETIMEDOUT,
                        "%s timed out: the script was stopped at its deadline of %s",
                        options->method->name, timeout.text);
}

/* Returns when the exchange next needs attention. */
static int64_t attend(script_exchange *exchange)
{
    sl_error why;
    if (!sl_script_verb(exchange->base.options.method)) {
        sl_exchange_note_unserved(&exchange->base);
        answer(exchange, 0, NULL, &why);
        return INT64_MAX;
    }
    int r = check_deadline(exchange, &why);
    if (r == 0 && !exchange->child && instance_of(exchange)->running < MAX_RUNNING)
        r = run(exchange, &why);
    if (r == 0)
        return exchange->deadline_ms;
    sl_exchange_finish(&exchange->base, (sl_reply){r, why.text});
    return 0; /* another call may take its place */
}

static void on_timer(uv_timer_t *timer)
{
    script_instance *self = timer->data;
    SL_AUTO_ARENA arena = {0};
    SL_LIST(script_exchange *) newest_first = {0};
    for (sl_instance_exchange *each = LIST_FIRST(&self->base.exchanges); each;
         each = LIST_NEXT(each, link))
        *SL_PUSH(&arena, newest_first) = (script_exchange *)each;

    int64_t next_ms = INT64_MAX;
    for (size_t i = newest_first.count; i-- > 0;) {
        int64_t due_ms = attend(newest_first.items[i]);
        next_ms = SL_MIN(next_ms, due_ms);
    }
    if (next_ms < INT64_MAX)
        sl_timer_in(timer, on_timer, SL_MAX(next_ms - sl_monotonic_ms(), 1));
    sl_instance_stop_if_drained(&self->base);
}

static void send_call(sl_instance_exchange *base, json_t *request, const sl_buf *bytes)
{
    (void)bytes;
    script_exchange *exchange = (script_exchange *)base;
    exchange->input = sl_script_input(&exchange->arena, base->options.method, request);
    exchange->log = sl_arena_json(&exchange->arena, json_array());
    exchange->printed = sl_arena_json(&exchange->arena, json_array());
    exchange->deadline_ms = sl_monotonic_ms() + base->options.timeout_ms;
    sl_timer_in(&base->instance->timer, on_timer, 0);
}

static void drop_call(sl_instance_exchange *base)
{
    script_exchange *exchange = (script_exchange *)base;
    if (exchange->child)
        instance_of(exchange)->running--;
    sl_child_stop(exchange->child, SIGTERM);
    free(exchange->last_line);
    free(exchange->last_error);
    sl_arena_done(&exchange->arena);
    sl_timer_in(&base->instance->timer, on_timer, 0);
}

/* ---- The instance. */

/* This stands in for InitPlugin, which is not one of a script's calls. */
static void on_start(uv_timer_t *timer)
{
    script_instance *self = timer->data;
    sl_instance *instance = &self->base;
    sl_error why;
    int r = sl_script_check(self->program.path, &why);
    if (r == 0)
        r = sl_child_check(self->program.entry, &why);
    if (r < 0) {
        sl_instance_go_down(instance, SIGTERM, r, why.text);
        return;
    }
    instance->announced = true;
    instance->about = json_pack("{s:s, s:s*, s:b}", "type", "script", "version",
                                sl_script_version(&instance->arena, self->program.path),
                                self->program.kind->serves_field, true);
    sl_instance_set_ready(instance);
}

static void start(sl_instance *instance, const sl_instance_options *options)
{
    script_instance *self = (script_instance *)instance;
    self->program = sl_program_copy(&instance->arena, &options->program);
    self->stamp = sl_file_stamp_of(self->program.path);
    sl_timer_in(&instance->timer, on_start, 0);
}

static void stop(sl_instance *instance, int signal_number)
{
    (void)instance, (void)signal_number;
}

static pid_t process_id(const sl_instance *instance)
{
    (void)instance;
    return 0;
}

const sl_instance_type sl_script_instance = {
    sizeof(script_instance),
    sizeof(script_exchange),
    start,
    send_call,
    drop_call,
    stop,
    is_current,
    process_id,
};
