/* output.h: copies what a plugin prints to the log, a line at a time. However much it prints, the
 * plugin keeps running, and the work for the log and the loop is bounded. Loop thread only. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

#define SL_OUTPUT_MAX_LINE_BYTES 2048
#define SL_OUTPUT_MAX_LINES_PER_SECOND 200

typedef struct sl_output sl_output;

/* Sees each line first, without its line break, and returns true to keep it out of the log. It must
 * not close the output. */
typedef bool sl_output_filter(const char *line, void *userdata);

/* Takes over fd. Copies the subject, and shares secret_forms (see redact.h), which may grow. filter
 * may be NULL. */
sl_output *sl_output_open(uv_loop_t *loop, int fd, const char *subject, json_t *secret_forms,
                          sl_output_filter *filter, void *userdata);

/* Logs what is still in the pipe, and frees the output. Returns the redacted line that most likely
 * says why the program ended, for the caller to free. NULL if there is none from the last
 * within_ms. */
char *sl_output_close(sl_output *output, int64_t within_ms);
