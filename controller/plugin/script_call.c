#include "plugin/script_call.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum {
    EXIT_FAILED = 10,
    EXIT_RUNNING = 11,
};

#define JSON_SUFFIX "_json"
/* A measurement has no status of its own, so a script's is kept under this key of its metadata. */
#define STATUS_KEY "status"

const char *const sl_script_variables[] = {
    [SL_SCRIPT_STATUS] = "SLUICE_STATUS",
    [SL_SCRIPT_OUTPUTS] = "SLUICE_OUTPUTS",
    [SL_SCRIPT_REQUEUE] = "SLUICE_REQUEUE",
    [SL_SCRIPT_FILE_COUNT] = NULL,
};

/* ---- The input. */

static json_t *parse_or_empty(const char *text)
{
    json_t *value = sl_empty(text) ? NULL : sl_json_load_stored(text);
    return value ? value : json_object();
}

/* protobuf leaves these out, and jq would print "null" for each. */
static json_t *default_of(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type =
        field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
    bool map = type && sl_ends_with(type->name, "Entry");
    if (field->label == PROTOBUF_C_LABEL_REPEATED && !map)
        return json_array();
    return type                                    ? json_object()
           : field->type == PROTOBUF_C_TYPE_STRING ? json_string("")
           : field->type == PROTOBUF_C_TYPE_BOOL   ? json_false()
                                                   : json_integer(0);
}

/* The whole object, so that both .resource.name and .resource.spec.replicas work. */
static json_t *flatten_resource(json_t *resource)
{
    json_t *object = parse_or_empty(sl_json_str(resource, "json"));
    json_object_update_missing(object, resource);
    json_object_del(object, "json");
    return object;
}

json_t *sl_script_input(sl_arena *arena, const sl_method *method, json_t *request)
{
    json_t *input = sl_arena_json(arena, json_object());
    for (unsigned i = 0; i < method->request->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &method->request->fields[i];
        const char *name = field->name;
        json_t *given = sl_json_at(request, name);
        if (sl_ends_with(name, JSON_SUFFIX))
            json_object_set_new(input,
                                sl_arena_strndup(arena, name, strlen(name) - strlen(JSON_SUFFIX)),
                                parse_or_empty(json_string_value(given)));
        else
            json_object_set_new(input, name, given ? json_deep_copy(given) : default_of(field));
    }
    json_object_set_new(input, "resource", flatten_resource(sl_json_at(input, "resource")));
    if (sl_json_at(input, "metadata"))
        json_object_set_new(input, "status",
                            parse_or_empty(sl_json_str(input, "metadata", STATUS_KEY)));
    return input;
}

/* ---- The reply. */

typedef struct reading {
    sl_arena *arena;
    const sl_method *method;
    const json_t *input;
    const sl_script_result *result;
    json_t *reply;
} reading;

/* NULL unless the file holds more than white space. */
static const char *file_text(const reading *self, sl_script_file file)
{
    const char *text = sl_or(self->result->files[file], "");
    return sl_or(sl_trim(sl_arena_strdup(self->arena, text)), NULL);
}

static int read_requeue(const reading *self, sl_error *err)
{
    const char *text = file_text(self, SL_SCRIPT_REQUEUE);
    if (!text)
        return 0;
    if (sl_has_only(text, SL_DIGITS "."))
        text = sl_arena_format(self->arena, "%ss", text);
    int64_t ms = 0;
    if (sl_duration_parse(text, &ms, NULL) < 0 || ms < 0)
        return sl_error_set(err, -EBADMSG, "$%s: must hold seconds, or a duration such as 1m30s",
                            sl_script_variables[SL_SCRIPT_REQUEUE]);
    sl_json_set_int(self->reply, sl_method_kind(self->method)->requeue_field,
                    sl_clamp(ms, 1, UINT32_MAX));
    return 0;
}

static int read_status(const reading *self, const char **ret, sl_error *err)
{
    *ret = file_text(self, SL_SCRIPT_STATUS);
    json_auto_t *status = *ret ? sl_json_load(*ret) : NULL;
    if (*ret && !json_is_object(status))
        return sl_error_set(err, -EBADMSG, "$%s: must hold one JSON object",
                            sl_script_variables[SL_SCRIPT_STATUS]);
    return 0;
}

static int read_outputs(const reading *self, sl_error *err)
{
    sl_strings lines = sl_split(self->arena, file_text(self, SL_SCRIPT_OUTPUTS), '\n');
    SL_EACH (line, lines) {
        const char *equals = strchr(*line, '=');
        if (!equals || equals == *line)
            return sl_error_set(err, -EBADMSG, "$%s: each line must read NAME=value",
                                sl_script_variables[SL_SCRIPT_OUTPUTS]);
        json_object_set_new(sl_json_ensure(self->reply, "outputs"),
                            sl_arena_strndup(self->arena, *line, (size_t)(equals - *line)),
                            sl_json_text(equals + 1));
    }
    return 0;
}

/* Sets the phase and the message. False if the script erred, so that its files do not count. */
static bool read_exit(const reading *self)
{
    const sl_script_result *result = self->result;
    const char *phase = result->status == 0              ? "PHASE_SUCCESSFUL"
                        : result->status == EXIT_FAILED  ? "PHASE_FAILED"
                        : result->status == EXIT_RUNNING ? "PHASE_RUNNING"
                                                         : NULL;
    const char *message =
        sl_or(result->last_line, result->status == EXIT_FAILED ? result->last_error : NULL);
    sl_json_set_str(self->reply, "phase", sl_or(phase, "PHASE_ERROR"));
    sl_json_set_str(self->reply, "message",
                    phase ? message : sl_arena_format(self->arena, "the script %s", result->how));
    return phase;
}

static int read_step(const reading *self, sl_error *err)
{
    sl_json_set(self->reply, "log", self->result->log);
    if (!read_exit(self))
        return 0;
    const char *status = NULL;
    if (read_status(self, &status, err) < 0 || read_outputs(self, err) < 0)
        return -EBADMSG;
    sl_json_set_str(self->reply, "status_json", status);
    return read_requeue(self, err);
}

/* bc prints ".5" and Prometheus "NaN" and "+Inf", none of which is JSON. */
static json_t *parse_number(const char *text)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX"))
        return NULL;
    return isnan(number)   ? json_string("NaN")
           : isinf(number) ? json_string(number > 0 ? "Infinity" : "-Infinity")
                           : json_real(number);
}

static int read_value(const reading *self, sl_error *err)
{
    if (self->result->last_line_cut)
        return sl_error_set(err, -EBADMSG, "the last line is too long to be the measured value");
    const char *line = sl_trim(sl_arena_strdup(self->arena, self->result->last_line));
    json_auto_t *json = sl_json_load(line), *number = parse_number(line);
    if (number)
        json_object_set(self->reply, "number", number);
    else
        sl_json_set_str(self->reply, json ? "json" : "text", line);
    json_object_del(self->reply, "message");
    json_object_del(self->reply, "phase"); /* the metric's conditions decide */
    return 0;
}

static int read_measurement_state(const reading *self, sl_error *err)
{
    const char *status = NULL;
    if (read_status(self, &status, err) < 0)
        return -EBADMSG;
    status = sl_or(status, sl_json_str(self->input, "metadata", STATUS_KEY));
    if (status)
        sl_json_set_str(sl_json_ensure(self->reply, "metadata"), STATUS_KEY, status);
    return read_requeue(self, err);
}

static int read_measurement(const reading *self, sl_error *err)
{
    if (!read_exit(self))
        return 0;
    int r = read_measurement_state(self, err);
    if (r < 0 || self->result->status != 0)
        return r;
    if (self->result->last_line)
        return read_value(self, err);
    /* A pipeline whose first command fails prints nothing and exits with 0. That must not pass. */
    if (!sl_empty(sl_json_str(self->input, "metric", "successCondition")) ||
        !sl_empty(sl_json_str(self->input, "metric", "failureCondition")))
        return sl_error_set(err, -EBADMSG, "it printed no value for the metric's conditions");
    return 0;
}

static int read_end_of_measurement(const reading *self, sl_error *err)
{
    return read_exit(self) ? read_measurement_state(self, err) : 0;
}

static json_t *problem_of(sl_arena *arena, const char *line)
{
    size_t length = strcspn(line, ": \t");
    if (!sl_skip_prefix(line + length, ": "))
        return json_pack("{s:s}", "message", line);
    return json_pack("{s:s, s:s}", "field", sl_arena_strndup(arena, line, length), "message",
                     line + length + strlen(": "));
}

static int read_validation(const reading *self, sl_error *err)
{
    const sl_script_result *result = self->result;
    if (result->status == 0)
        return 0;
    if (result->status != EXIT_FAILED)
        return sl_error_set(err, -EIO, "the script %s", result->how);

    json_t *problems = json_array();
    json_object_set_new(self->reply, "problems", problems);
    SL_JSON_EACH (line, json_array_size(result->printed) ? result->printed : result->log)
        json_array_append_new(problems, problem_of(self->arena, json_string_value(line)));
    if (!json_array_size(problems))
        json_array_append_new(problems, problem_of(self->arena, "the script refuses this config"));
    return 0;
}

static const struct row {
    const char *method, *verb;
    int (*read)(const reading *self, sl_error *err);
} rows[] = {
    {"StepPlugin/Validate", "validate", read_validation},
    {"StepPlugin/Run", "run", read_step},
    {"StepPlugin/Terminate", "terminate", read_step},
    {"StepPlugin/Abort", "abort", read_step},
    {"MetricPlugin/Validate", "validate", read_validation},
    {"MetricPlugin/Run", "measure", read_measurement},
    {"MetricPlugin/Resume", "measure", read_measurement},
    {"MetricPlugin/Terminate", "terminate", read_end_of_measurement},
};

static const struct row *row_of(const sl_method *method)
{
    for (size_t i = 0; i < SL_COUNT(rows); i++)
        if (sl_equal(rows[i].method, method->name))
            return &rows[i];
    return NULL;
}

const char *sl_script_verb(const sl_method *method)
{
    const struct row *row = row_of(method);
    return row ? row->verb : NULL;
}

int sl_script_reply(sl_arena *arena, const sl_method *method, const json_t *input,
                    const sl_script_result *result, json_t **ret, sl_error *err)
{
    const struct row *row = row_of(method);
    reading self = {arena, method, input, result, sl_arena_json(arena, json_object())};
    int r = row ? row->read(&self, err) : 0;
    if (r == 0)
        *ret = self.reply;
    return r;
}
