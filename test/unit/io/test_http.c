#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "io/http.h"
#include "support/check.h"
#include "support/server.h"

/* "/302/URL" redirects to URL, and "/silent" is never answered. All else gets its own text back. */
static void answer(const char *request, sl_buf *response)
{
    const char *path = strchr(request, ' ') + 1;
    if (sl_skip_prefix(path, "/3")) {
        SL_AUTO_FREE char *location =
            sl_format("Location: %.*s\r\n", (int)strcspn(path + 5, " "), path + 5);
        server_respond(response, (int)strtol(path + 1, NULL, 10), location, "moved");
    } else if (sl_skip_prefix(path, "/loop")) {
        server_respond(response, 302, "Location: /loop\r\n", "");
    } else if (sl_skip_prefix(path, "/login")) {
        server_respond(response, 401, "WWW-Authenticate: Bearer realm=here\r\n", "");
    } else if (!sl_skip_prefix(path, "/silent")) {
        server_respond(response, 200, "", request);
    }
}

#define BASIC "Authorization: Basic dTpodW50ZXIy"

/* Each is a POST of "payload" with a password and two headers. OTHER is another origin. */
static const struct row {
    const char *name, *path;
    int code;
    const char *const *has; /* in the request that arrives, or in the error */
    const char *const *lacks;
    bool stays;
    size_t max_bytes;
    int64_t within_ms;
    const char *token;
} rows[] = {
    {"sends all", "/", 0, SL_STRINGS("POST / ", BASIC, "X-Token: t", "Accept: a/b", "payload")},
    {"stays unless told to follow", "/302//end", 0, SL_STRINGS("moved"), .stays = true},
    {"307 repeats the request", "/307//end", 0,
     SL_STRINGS("POST /end ", BASIC, "X-Token", "payload")},
    {"303 asks with GET", "/303//end", 0, SL_STRINGS("GET /end "), SL_STRINGS("payload")},
    {"another origin gets Accept alone", "/302/OTHER/end", 0,
     SL_STRINGS("GET /end ", "Accept: a/b"), SL_STRINGS("Authorization", "X-Token")},
    {"a loop", "/loop", -EIO, SL_STRINGS("more than 10 redirects")},
    {"a redirect out of HTTP", "/302/file:///absent", -EIO, SL_STRINGS("malformed or insecure")},
    {"too much", "/?key=hunter2", -E2BIG, SL_STRINGS("larger than 10 bytes"), .max_bytes = 10},
    {"silence", "/silent?key=hunter2", -ETIMEDOUT, SL_STRINGS("http://127.0.0.1:", "timed out"),
     SL_STRINGS("hunter2"), .within_ms = 50},
    {"a line break in a header", "/", -EINVAL, SL_STRINGS("header \"X-Token\""),
     SL_STRINGS("hunter2"), .token = "hunter2\r\nHost: other"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SERVER(origin, answer);
    SERVER(other, answer);
    SL_AUTO_FREE char *path = sl_replace_all(row->path, "OTHER", server_url(other));
    SL_AUTO_FREE char *url = sl_format("%s%s", server_url(origin), path);
    json_auto_t *headers =
        json_pack("{s:s, s:s}", "Accept", "a/b", "X-Token", sl_or(row->token, "t"));
    const sl_http_request request = {
        .url = url,
        .headers = headers,
        .body = "payload",
        .username = "u",
        .password = "hunter2",
        .follow_redirects = !row->stays,
        .max_bytes = row->max_bytes,
        .deadline = {row->within_ms ? sl_monotonic_ms() + row->within_ms : 0},
    };

    SL_AUTO_RESPONSE response = {0};
    sl_error err;
    assert_int_equal(sl_http_send(&request, &response, &err), row->code);
    const char *text = row->code ? err.text : sl_buf_text(&response.body);
    for (const char *const *part = row->has; *part; part++)
        assert_contains(text, *part);
    for (const char *const *part = row->lacks; part && *part; part++)
        assert_null(strstr(text, *part));
}

static bool is_challenged(const server *asked, const server *answering)
{
    SL_AUTO_FREE char *url = sl_format("%s/302/%s/login", server_url(asked), server_url(answering));
    SL_AUTO_RESPONSE response = {0};
    const sl_http_request request = {.url = url, .follow_redirects = true};
    assert_int_equal(sl_http_send(&request, &response, NULL), 0);
    assert_int_equal(response.status, 401);
    return json_object_get(response.headers, "www-authenticate") != NULL;
}

static void only_the_origin_that_was_asked_may_challenge(void **state)
{
    (void)state;
    SERVER(origin, answer);
    SERVER(other, answer);
    assert_true(is_challenged(origin, origin));
    assert_false(is_challenged(origin, other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_origin_that_was_asked_may_challenge),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
