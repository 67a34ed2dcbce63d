#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"
#include "lang/condition.h"
#include "lang/print.h"
#include "plan/analysis/run.h"

#define MAX_QUOTED_BYTES 200

/* The value in a response. */
typedef struct sample {
    sl_condition_input input;
    const char *text; /* NULL if there is no value */
    bool has_nan;
} sample;

/* NaN and the infinities come as strings. */
static sl_value take_number(sample *into, sl_buf *text, const json_t *number)
{
    double real = json_is_string(number) ? strtod(json_string_value(number), NULL)
                                         : json_number_value(number);
    into->has_nan |= isnan(real);
    sl_print_float(text, real, SL_FLOAT_DECIMAL);
    return SL_FLOAT(real);
}

static sample sample_of(sl_arena *arena, const json_t *response)
{
    sample out = {0};
    SL_AUTO_BUF text = {0};
    if (sl_json_at(response, "number")) {
        out.input.value = take_number(&out, &text, sl_json_at(response, "number"));
    } else if (sl_json_at(response, "numbers")) {
        sl_values *list = SL_NEW(arena, sl_values, 1);
        out.input = (sl_condition_input){{SL_TYPE_LIST, .list = list}, .numbers = true};
        sl_buf_putc(&text, '[');
        SL_JSON_EACH (number, sl_json_at(response, "numbers", "values")) {
            sl_buf_puts(&text, number_index ? "," : "");
            *SL_PUSH(arena, *list) = take_number(&out, &text, number);
        }
        sl_buf_putc(&text, ']');
    } else if ((out.text = sl_json_str(response, "json"))) {
        out.input.value = sl_value_from_json(arena, sl_arena_json(arena, sl_json_load(out.text)));
    } else if ((out.text = sl_json_str(response, "text"))) {
        out.input.value = SL_STRING(out.text);
        /* This is how a plugin written for Argo reports it. */
        out.has_nan = sl_one_of(out.text, SL_STRINGS("NaN", "[NaN]"));
    }
    if (text.length)
        out.text = sl_arena_own(arena, sl_buf_take(&text));
    return out;
}

typedef struct condition {
    const char *field;
    const char *text;  /* NULL if it is not set */
    const char *shown; /* the same with its Secrets left as arguments */
} condition;

typedef struct evaluation {
    const analysis_run *run;
    sample sample;
    condition success, failure;
} evaluation;

static const char *brief(const evaluation *e, const char *text)
{
    sl_arena *arena = e->run->pass->arena;
    text = sl_redact_message(arena, text, e->run->secrets);
    return sl_trim(sl_arena_own(arena, sl_clip(text, MAX_QUOTED_BYTES)));
}

static bool is_empty(sl_value value)
{
    return value.type == SL_TYPE_NIL || (value.type == SL_TYPE_LIST && !value.list->count);
}

/* 1 or 0; or an error, which `reading` then explains. */
static int test(const evaluation *e, const condition *c, analysis_reading *reading)
{
    sl_error why;
    int r = c->text ? sl_condition_test(c->text, e->sample.input, &why) : 0;
    if (r >= 0)
        return r;

    /* The error may quote a piece of a Secret, and redaction finds only whole ones. */
    const char *cause = sl_equal(c->text, c->shown) ? why.text : "the cause would show a Secret";
    reading->verdict = SL_ANALYSIS_ERROR;
    reading->message = sl_sprintf(
        e->run->pass, "%scould not evaluate %s \"%s\" on %s: %s",
        is_empty(e->sample.input.value) ? "no data: the result is empty, so Sluice " : "", c->field,
        brief(e, c->shown), brief(e, e->sample.text), cause);
    return r;
}

static void apply_conditions(const evaluation *e, analysis_reading *reading)
{
    int succeeds = test(e, &e->success, reading);
    int fails = succeeds < 0 ? succeeds : test(e, &e->failure, reading);
    if (fails < 0)
        return;
    if (!fails && (succeeds || !e->success.text)) {
        reading->verdict = SL_ANALYSIS_SUCCESSFUL;
        return;
    }

    const condition *decisive = fails ? &e->failure : &e->success;
    reading->verdict = fails || !e->failure.text ? SL_ANALYSIS_FAILED : SL_ANALYSIS_INCONCLUSIVE;
    const char *message =
        sl_sprintf(e->run->pass, "the value %s %s %s \"%s\"", brief(e, e->sample.text),
                   fails ? "meets" : "does not meet", decisive->field, brief(e, decisive->shown));
    reading->message =
        reading->message ? sl_sprintf(e->run->pass, "%s; %s", message, reading->message) : message;
}

static bool expects_nan(const condition *c)
{
    return c->text && sl_condition_calls(c->text, "isNaN");
}

/* Every comparison with NaN is false, so a failureCondition alone would pass a canary that has had
 * no traffic at all. */
static void guard_against_nan(const evaluation *e, analysis_reading *reading)
{
    if (!e->sample.has_nan || reading->verdict == SL_ANALYSIS_RUNNING ||
        reading->verdict == SL_ANALYSIS_ERROR || expects_nan(&e->success) ||
        expects_nan(&e->failure))
        return;
    reading->verdict = SL_MAX(reading->verdict, SL_ANALYSIS_INCONCLUSIVE);
    reading->message = sl_sprintf(
        e->run->pass, "no data: the value is %s, and no condition tests for that with isNaN",
        brief(e, e->sample.text));
}

static sl_analysis_phase stated_verdict(const char *phase)
{
    static const char *const phases[] = {"PHASE_RUNNING", "PHASE_SUCCESSFUL", "PHASE_INCONCLUSIVE",
                                         "PHASE_ERROR", "PHASE_FAILED"};
    for (size_t i = 0; i < SL_COUNT(phases); i++)
        if (sl_equal(phase, phases[i]))
            return (sl_analysis_phase)i;
    return SL_ANALYSIS_ERROR;
}

static condition condition_of(const json_t *filled, const char *field, const char *shown)
{
    return (condition){field, sl_or(sl_json_str(filled, field), NULL), shown};
}

analysis_reading analysis_judge(const analysis_series *series, const json_t *filled,
                                const json_t *response)
{
    const sl_analysis_metric *metric = series->metric;
    sl_pass *pass = series->run->pass;
    evaluation e = {series->run, sample_of(pass->arena, response),
                    condition_of(filled, "successCondition", metric->success_condition),
                    condition_of(filled, "failureCondition", metric->failure_condition)};

    const char *phase = sl_json_str(response, "phase");
    analysis_reading reading = {.verdict = stated_verdict(phase),
                                .message = sl_json_str(response, "message"),
                                .value = e.sample.text,
                                .metadata = sl_json_at(response, "metadata"),
                                .result_metadata = sl_json_at(response, "result_metadata"),
                                .resume_ms =
                                    pass->now_ms + sl_json_int(response, "resume_after_ms"),
                                .fatal = sl_equal(phase, "PHASE_FATAL")};
    if (!phase && e.sample.text)
        apply_conditions(&e, &reading);
    else if (reading.verdict == SL_ANALYSIS_ERROR)
        reading.message = sl_sprintf(pass, "plugin %s: %s", metric->plugin,
                                     phase ? sl_or(reading.message, "an error without a message")
                                           : "it answered with neither a phase nor a value");
    guard_against_nan(&e, &reading);
    return reading;
}
