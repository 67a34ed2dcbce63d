/* How a repository's address comes apart, and which ones are refused. */
#include "lang/address.h"
#include "support/check.h"

static const struct row {
    const char *name, *text, *parts, *error;
} rows[] = {
    {"a URL", "HTTPS://me:p%40ss@Git.example:8443/ops/web/",
     "https|me|p@ss|git.example:8443|git.example|ops/web|HTTPS://Git.example:8443/ops/web/"},
    {"no scheme", "reg.example:5000/web",
     "|||reg.example:5000|reg.example|web|reg.example:5000/web"},
    {"SSH, in short", "git@git.example:ops/web",
     "ssh|git||git.example|git.example|ops/web|git@git.example:ops/web"},
    {"IPv6", "http://[::1]:80/web", "http|||[::1]:80|[::1]|web|http://[::1]:80/web"},
    {"a folder", "file:///srv/web", "file|||||srv/web|file:///srv/web"},
    {"a bracket left open", "https://[::1:443/web", .error = "no valid host name"},
    {"no host", "https:///web", .error = "no valid host name"},
    {"a host like a flag", "ssh://-oProxyCommand/web", .error = "no valid host name"},
    {"a port by name", "https://git.example:https/web", .error = "port is not a number"},
    {"a space", "https://git.example/a b", .error = "has a space in it"},
    {"an escaped NUL", "https://git.example/a%00", .error = "escaped NUL"},
    {"a way out", "https://git.example/a/%2e%2E/b", .error = "\"..\" in its path"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_error err = {""};
    sl_address a;
    int r = sl_address_parse(&arena, row->text, &a, &err);
    if (row->error) {
        assert_int_equal(r, -EINVAL);
        assert_contains(err.text, row->error);
        return;
    }
    assert_int_equal(r, 0);
    assert_string_equal(sl_arena_format(&arena, "%s|%s|%s|%s|%s|%s|%s", a.scheme, a.user,
                                        a.password, a.host, a.hostname, a.path, a.text),
                        row->parts);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
