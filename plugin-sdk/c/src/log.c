/* What a handler logs: at once to stderr, and the last lines into the reply. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "text.h"

#define MAX_LINES 50
#define MAX_LINE_BYTES 2000

static void set_subject(sluice_call *call, const sluice_resource *resource, char *part)
{
    const char *slash = *resource->namespace_name ? "/" : "";
    free(call->subject);
    call->subject = *resource->name
                        ? sluice__format("%s %s%s%s%s: ", resource->kind, resource->namespace_name,
                                         slash, resource->name, part)
                        : NULL;
    free(part);
}

void sluice__log_about_step(sluice_call *call, const sluice_step *step)
{
    long long number = step->step_index + 1LL;
    set_subject(call, &step->resource,
                strcmp(step->resource.kind, "ApplicationSet") == 0
                    ? sluice__format(" wave %lld gate %lld", step->wave_index + 1LL, number)
                    : sluice__format(" step %lld", number));
}

void sluice__log_about_metric(sluice_call *call, const sluice_metric *metric)
{
    set_subject(call, &metric->resource, sluice__format(" metric %s", metric->metric_name));
}

void sluice__log_about_resource(sluice_call *call, const sluice_resource *resource)
{
    set_subject(call, resource, sluice__must(strdup("")));
}

/* A long line is cut between words, because the controller can redact only a whole Secret. */
static json_t *clipped(const char *line)
{
    if (strlen(line) <= MAX_LINE_BYTES)
        return json_string(line);
    int length = MAX_LINE_BYTES;
    while (length > 0 && line[length - 1] != ' ')
        length--;
    return json_sprintf("%.*s...", length, line);
}

void sluice_log(sluice_call *call, const char *format, ...)
{
    char *text = NULL;
    SLUICE__FORMAT_ARGUMENTS(text, format);

    pthread_mutex_lock(&call->lock);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        (void)fprintf(stderr, "%s%s\n", call->subject ? call->subject : "", line);
        json_array_append_new(call->log, sluice__must(clipped(line)));
        if (json_array_size(call->log) > MAX_LINES)
            json_array_remove(call->log, 0);
    }
    pthread_mutex_unlock(&call->lock);
    free(text);
}
