#include "plugin/output.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/redact.h"
#include "base/text.h"

#define CHUNK_BYTES (64 * SL_KIB)
/* Past this the pipe is left to fill, which slows the plugin instead of the controller. */
#define MAX_BYTES_PER_SECOND (32 * SL_MIB)
#define LAST_WORDS_BYTES 300

struct sl_output {
    uv_poll_t readable;
    uv_timer_t second; /* runs only while there is output */
    int open_handles;
    int fd;
    char *subject;
    json_t *secret_forms;
    sl_output_filter *filter;
    void *userdata;

    sl_buf line;
    bool skipping;       /* the rest of a line that was too long */
    size_t bytes, lines; /* in this second */

    sl_buf last_words; /* not yet redacted */
    int64_t last_words_ms;
    bool last_words_cut, headline;
};

/* "panic: ..." from Go, "KeyError: ..." from Python, "TypeError: ..." from Node, "ERROR: ..."
 * from psql. */
static bool is_headline(const char *line)
{
    const char *error = strstr(line, "Error: ");
    return sl_skip_prefix(line, "panic: ") || sl_skip_prefix(line, "ERROR:  ") ||
           sl_skip_prefix(line, "fatal error: ") || (error && error < strchr(line, ' '));
}

/* Remembers the line that best explains an exit: the last one, unless that is part of a stack
 * trace, or is indented under another as a caret or a frame is. */
static void note_last_words(sl_output *output, const char *line, bool cut)
{
    if (sl_has_only(line, " \t"))
        return;
    int64_t now = sl_monotonic_ms();
    bool continues = output->headline || (output->last_words.length && strchr(" \t", *line));
    if (continues && !is_headline(line) && now - output->last_words_ms < SL_SECOND)
        return;
    output->headline = is_headline(line);
    sl_buf_truncate(&output->last_words, 0);
    sl_buf_puts(&output->last_words, line);
    output->last_words_cut = cut;
    output->last_words_ms = now;
}

static const char *clean_line(sl_arena *arena, const sl_output *output, const char *line, bool cut)
{
    char *clean = sl_arena_strdup(
        arena, (cut ? sl_redact_fragment : sl_redact)(arena, line, output->secret_forms));
    sl_utf8_repair(clean);
    return clean;
}

static void end_line(sl_output *output, bool cut)
{
    if (sl_ends_with(output->line.data, "\r"))
        sl_buf_truncate(&output->line, output->line.length - 1);
    const char *line = sl_buf_text(&output->line);
    bool wanted = *line && !(output->filter && output->filter(line, output->userdata));

    /* The cause may come after more lines than the log takes. */
    if (wanted)
        note_last_words(output, line, cut);
    if (wanted && ++output->lines <= SL_OUTPUT_MAX_LINES_PER_SECOND) {
        SL_AUTO_ARENA arena = {0};
        sl_log(SL_LOG_INFO, output->subject, "%s%s", clean_line(&arena, output, line, cut),
               cut ? "... (line cut)" : "");
    }
    sl_buf_truncate(&output->line, 0);
}

static void take_piece(sl_output *output, const char *bytes, size_t length, bool ends_line)
{
    if (!output->skipping) {
        size_t room = SL_OUTPUT_MAX_LINE_BYTES - output->line.length;
        sl_buf_append(&output->line, bytes, SL_MIN(length, room));
        output->skipping = length > room;
        if (ends_line || output->skipping)
            end_line(output, output->skipping);
    }
    if (ends_line)
        output->skipping = false;
}

/* Returns what read() does. */
static ssize_t read_chunk(sl_output *output)
{
    char chunk[CHUNK_BYTES];
    ssize_t length = TEMP_FAILURE_RETRY(read(output->fd, chunk, sizeof chunk));
    for (const char *at = chunk, *end = chunk + SL_MAX(length, 0); at < end;) {
        const char *line_break = memchr(at, '\n', (size_t)(end - at));
        take_piece(output, at, (size_t)((line_break ? line_break : end) - at), line_break);
        at = line_break ? line_break + 1 : end;
        output->bytes += 256; /* a short line costs as much work as a long one */
    }
    output->bytes += (size_t)SL_MAX(length, 0);
    return length;
}

static void begin_second(sl_output *output)
{
    if (output->lines > SL_OUTPUT_MAX_LINES_PER_SECOND)
        sl_log(SL_LOG_WARN, output->subject, "dropped %zu lines of its output",
               output->lines - SL_OUTPUT_MAX_LINES_PER_SECOND);
    output->bytes = output->lines = 0;
}

static void on_readable(uv_poll_t *readable, int status, int events);

static void on_second(uv_timer_t *second)
{
    sl_output *output = second->data;
    if (output->bytes >= MAX_BYTES_PER_SECOND)
        uv_poll_start(&output->readable, UV_READABLE, on_readable);
    begin_second(output);
}

static void on_readable(uv_poll_t *readable, int status, int events)
{
    (void)status, (void)events;
    sl_output *output = readable->data;
    if (!uv_is_active((uv_handle_t *)&output->second))
        uv_timer_start(&output->second, on_second, SL_SECOND, 0);
    if (read_chunk(output) == 0 || output->bytes >= MAX_BYTES_PER_SECOND)
        uv_poll_stop(readable);
}

sl_output *sl_output_open(uv_loop_t *loop, int fd, const char *subject, json_t *secret_forms,
                          sl_output_filter *filter, void *userdata)
{
    sl_output *output = sl_alloc(sizeof *output);
    *output = (sl_output){
        .open_handles = 2,
        .fd = fd,
        .subject = sl_strdup(subject),
        .secret_forms = json_incref(secret_forms),
        .filter = filter,
        .userdata = userdata,
    };
    fcntl(fd, F_SETFL, O_NONBLOCK);
    uv_poll_init(loop, &output->readable, fd);
    uv_timer_init(loop, &output->second);
    output->readable.data = output->second.data = output;
    uv_poll_start(&output->readable, UV_READABLE, on_readable);
    return output;
}

static void on_closed(uv_handle_t *handle)
{
    sl_output *output = handle->data;
    if (--output->open_handles > 0)
        return;
    close(output->fd);
    sl_buf_done(&output->line);
    json_decref(output->secret_forms);
    free(output->subject);
    sl_buf_done(&output->last_words);
    free(output);
}

char *sl_output_close(sl_output *output, int64_t within_ms)
{
    /* Read once: a pipe holds one chunk at most, and a process that left the group could write for
     * ever. */
    begin_second(output);
    read_chunk(output);
    take_piece(output, "", 0, true);
    begin_second(output);

    uv_close((uv_handle_t *)&output->readable, on_closed);
    uv_close((uv_handle_t *)&output->second, on_closed);
    if (!output->last_words.length || sl_monotonic_ms() - output->last_words_ms >= within_ms)
        return NULL;
    SL_AUTO_ARENA arena = {0};
    return sl_clip(clean_line(&arena, output, output->last_words.data, output->last_words_cut),
                   LAST_WORDS_BYTES);
}
