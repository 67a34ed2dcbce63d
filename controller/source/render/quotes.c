#include "source/render/quotes.h"

#include <string.h>

#include "base/buf.h"
#include "base/redact.h"
#include "base/text.h"

#define QUOTE_IT "; put the value in quotes"

/* The errors of Go's YAML libraries that quote their input. */
static const struct quoting_error {
    const char *opening;
    const char *closing; /* NULL if the quote runs to the end of the line */
    const char *advice;
} errors[] = {
    {"unknown anchor '", "' referenced", "; put a value that begins with * in quotes"},
    {"yaml: anchor '", "' value contains itself", QUOTE_IT},
    {"cannot decode ", " as a ", QUOTE_IT},
    {"cannot unmarshal !", " into ", ""},
    {"invalid map key: ", NULL, QUOTE_IT},
    {"unsupported map key of type: ", NULL, QUOTE_IT},
    {"Unsupported map key of type: ", NULL, QUOTE_IT},
};

/* The quoted value may itself hold the closing words, or line breaks. */
static const char *end_of_quote(const struct quoting_error *error, const char *quote)
{
    if (!error->closing)
        return strchrnul(quote, '\n');
    const char *last = strchr(quote, '\0');
    for (const char *at = quote; (at = strstr(at, error->closing)); at++)
        last = at;
    return last;
}

static const char *hide(sl_arena *arena, const char *text, const struct quoting_error *error)
{
    sl_buf out = {0};
    for (const char *opening; (opening = strstr(text, error->opening));) {
        const char *quote = opening + strlen(error->opening);
        const char *rest = end_of_quote(error, quote), *line_end = strchrnul(rest, '\n');
        sl_buf_printf(&out, "%.*s" SL_REDACTED "%.*s%s", (int)(quote - text), text,
                      (int)(line_end - rest), rest, error->advice);
        text = line_end;
    }
    sl_buf_puts(&out, text);
    return sl_arena_own(arena, sl_buf_take(&out));
}

const char *sl_hide_yaml_quotes(sl_arena *arena, const char *error_output)
{
    for (size_t i = 0; i < SL_COUNT(errors); i++)
        error_output = hide(arena, error_output, &errors[i]);
    return error_output;
}
