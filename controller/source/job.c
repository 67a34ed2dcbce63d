#include "source/job.h"

#include "base/alloc.h"

int sl_job_run_program(const sl_job_context *context, sl_process process, sl_buf *output,
                       sl_error *err)
{
    process.deadline = context->deadline;
    process.limits = context->limits;
    process.janitor_fd = context->janitor_fd;
    int r = sl_run(&process, output, err);
    if (!err || (r != -SL_EMEMORYLIMIT && r != -SL_ECPULIMIT))
        return r;
    SL_AUTO_FREE char *cause = sl_strdup(err->text);
    return sl_error_set(err, r, "%s; if the source needs more, raise the controller's --render-%s",
                        cause, r == -SL_EMEMORYLIMIT ? "memory" : "cpu-time");
}
