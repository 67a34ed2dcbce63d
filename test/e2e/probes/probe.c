/* Uses every part of the C SDK, as its config says. The other SDKs have its twins. */
#include <math.h>
#include <sluice/plugin.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool asks(const json_t *config, const char *action)
{
    const char *asked = json_string_value(json_object_get(config, "do"));
    return asked && strcmp(asked, action) == 0;
}

static sluice_phase init(sluice_call *call, const sluice_init *greeting)
{
    if (strcmp(greeting->name, "unwelcome") == 0)
        return sluice_reply_error(call, "no licence for %s", greeting->controller_version);
    return SLUICE_SUCCESSFUL;
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    const json_t *config = validation->config;
    sluice_refuse_unknown_keys(call, "", config, SLUICE_KEYS("do", "say", "limits"));
    sluice_refuse_unknown_keys(call, "limits", json_object_get(config, "limits"),
                               SLUICE_KEYS("timeoutSeconds", "url"));
    sluice_log(call, "checking for %s", validation->plugin_name);
    if (asks(config, "err"))
        sluice_reply_error(call, "cannot tell");
    if (!json_object_get(config, "do"))
        sluice_problem(call, "do", "is required");
    if (sluice_is_pending(validation, "limits.url"))
        sluice_problem(call, "", "waits for a URL");
}

static sluice_phase echo(sluice_call *call, const sluice_step *step)
{
    const sluice_resource *r = &step->resource;
    const sluice_target *t = &step->targets[step->n_targets - 1];
    json_object_set_new(step->status, "saw",
                        json_pack("[ssssO ssiO ssi sssOO s]", r->kind, r->namespace_name, r->name,
                                  r->uid, r->object, step->plugin_name, step->execution_id,
                                  step->step_index, step->config, step->stable_revision,
                                  step->new_revision, step->wave_index, t->application, t->cluster,
                                  t->namespace_name, t->stable_versions, t->new_versions,
                                  step->reason));
    return sluice_reply_successful(call, "%s", (const char *)sluice_userdata(call));
}

static sluice_phase block(sluice_call *call, const sluice_step *step)
{
    printf("blocked %s\n", step->execution_id);
    while (asks(step->config, "hang"))
        pause();
    if (!sluice_sleep(call, 3600000) && sluice_cancelled(call))
        printf("cancelled %s\n", step->execution_id);
    return SLUICE_SUCCESSFUL;
}

static sluice_phase run(sluice_call *call, const sluice_step *step)
{
    const json_t *lines = json_object_get(step->config, "say");
    for (size_t i = 0; i < json_array_size(lines); i++)
        sluice_log(call, "%s", json_string_value(json_array_get(lines, i)));
    if (asks(step->config, "give")) {
        sluice_set_output(call, "ticket", "CHG-%d", 7);
        sluice_set_output(call, "odd", "caf\xc3\xa9 \xff");
    }
    if (asks(step->config, "quit"))
        return sluice_reply_fatal(call, "no use");
    if (asks(step->config, "echo"))
        return echo(call, step);
    if (asks(step->config, "block") || asks(step->config, "hang"))
        return block(call, step);
    if (asks(step->config, "fail"))
        return sluice_reply_failed(call, "caf\xc3\xa9 \xff");
    if (asks(step->config, "err"))
        return sluice_reply_error(call, "cannot tell");
    if (asks(step->config, "wait"))
        return sluice_reply_waiting(call, 1500, "later");
    if (asks(step->config, "clock"))
        return sluice_reply_running(call, sluice_time_left_ms(call), "soon");
    if (asks(step->config, "forget"))
        json_object_clear(step->status);
    return sluice_reply_successful(call, "done");
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    if (asks(metric->config, "quit")) {
        sluice_log(call, "giving up");
        return sluice_reply_fatal(call, "no use");
    }
    if (asks(metric->config, "number"))
        return sluice_reply_number(call, INFINITY);
    if (asks(metric->config, "numbers"))
        return sluice_reply_numbers(call, (double[]){0.5, -INFINITY}, 2);
    if (asks(metric->config, "empty"))
        return sluice_reply_numbers(call, NULL, 0);
    if (asks(metric->config, "json"))
        return sluice_reply_json(call, metric->metric);
    if (asks(metric->config, "unsure")) {
        sluice_reply_text(call, metric->metric_name);
        return sluice_reply_inconclusive(call, "unsure");
    }
    json_object_set_new(metric->metadata, "job", json_string(metric->measurement_id));
    json_object_set_new(metric->result_metadata, "by", json_string(metric->plugin_name));
    return sluice_reply_running(call, 2000, "started");
}

static sluice_phase resume(sluice_call *call, const sluice_metric *metric)
{
    return sluice_reply_json(call, metric->measurement);
}

static sluice_phase collect(sluice_call *call, const sluice_metric *metric)
{
    return metric->keep == 10 ? SLUICE_SUCCESSFUL
                              : sluice_reply_error(call, "cannot keep %zu", metric->keep);
}

int main(void)
{
    return sluice_serve(&(sluice_plugin){
        .type = "probe",
        .version = "7",
        .userdata = "echoed",
        .init = init,
        .step_run = run,
        .step_abort = run,
        .metric_run = measure,
        .metric_resume = resume,
        .metric_garbage_collect = collect,
        .step_validate = validate,
        .metric_validate = validate,
    });
}
