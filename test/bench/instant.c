/* A step and a metric that pass at once, so that the benchmark measures the controller. */
#include <sluice/plugin.h>

static sluice_phase run_step(sluice_call *call, const sluice_step *step)
{
    (void)step;
    return sluice_reply_successful(call, "passed");
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    (void)metric;
    return sluice_reply_number(call, 0.5);
}

int main(void)
{
    return sluice_serve(
        &(sluice_plugin){.type = "instant", .step_run = run_step, .metric_run = measure});
}
