/* Input: a pattern on one line, then a path. */
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "fuzz.h"
#include "lang/glob.h"

static void check_escaping(const char *path)
{
    SL_AUTO_BUF pattern = {0};
    for (const char *c = path; *c; c++)
        sl_buf_printf(&pattern, "%s%c", strchr("*?[{\\", *c) ? "\\" : "", *c);
    REQUIRE(sl_glob_match_path(sl_buf_text(&pattern), path));
    sl_buf_puts(&pattern, "?");
    REQUIRE(!sl_glob_match_path(sl_buf_text(&pattern), path));
}

void fuzz_one(fuzz_input *in)
{
    const char *pattern = fuzz_line(in), *path = in->text;
    bool as_text = sl_glob_match(pattern, path), as_path = sl_glob_match_path(pattern, path);
    if (!sl_utf8_valid(path, strlen(path)))
        return;
    /* The two differ only in how they treat a slash. */
    REQUIRE(as_text == as_path || strchr(path, '/'));
    REQUIRE(sl_glob_match_path("**", path));
    check_escaping(path);
}
