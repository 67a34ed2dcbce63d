#include "plugin/handshake.h"
#include "support/check.h"

#define TEN "/123456789"

static const struct row {
    const char *name, *line;
    const char *target; /* NULL for a line that is no handshake, or a bad one */
    bool netrpc;
    const char *error;
} rows[] = {
    {"the usual line", "1|1|unix|/tmp/p.sock|grpc", "unix:/tmp/p.sock"},
    {"further fields", "1|1|unix|/s|grpc||true", "unix:/s"},
    {"white space around it", " 1|1|unix|/s|grpc \r", "unix:/s"},
    {"a path that is not a plain URL", "1|1|unix|/a b?c%|grpc", "unix:/a%20b%3Fc%25"},
    {"a path that starts with two slashes", "1|1|unix|//tmp/s|grpc", "unix:/tmp/s"},
    {"an Argo plugin", "1|1|unix|/s|netrpc|", "unix:/s", true},
    {"no protocol means netrpc", "1|1|unix|/s", "unix:/s", true},
    {"tcp", "1|1|tcp|127.0.0.1:4000|grpc", "ipv4:127.0.0.1:4000"},
    {"tcp by name", "1|1|tcp|localhost:4000|grpc", "ipv4:127.0.0.1:4000"},
    {"tcp over IPv6", "1|1|tcp|[::1]:4000|grpc", "ipv6:[::1]:4000"},
    {"a banner", "Welcome!"},
    {"a row of a table", "name|size|owner|mode|date"},
    {"too few fields", "1|1|unix"},
    {"another version", "1|2|unix|/s|grpc", .error = "announces version 1|2"},
    {"another network", "1|1|udp|/s|grpc", .error = "must be unix or tcp"},
    {"another protocol", "1|1|unix|/s|soap", .error = "the protocol is \"soap\""},
    {"another machine", "1|1|tcp|192.0.2.1:4000|grpc", .error = "not a loopback address"},
    {"a name that looks like loopback", "1|1|tcp|127.example:1|grpc", .error = "not a loopback"},
    {"no port", "1|1|tcp|127.0.0.1|grpc", .error = "not a loopback address and port"},
    {"a relative path", "1|1|unix|p.sock|grpc", .error = "must be absolute"},
    {"a long path", "1|1|unix|" TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN "|grpc",
     .error = "at most 107 bytes"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_handshake got = {0};
    sl_error err;
    int r = sl_handshake_parse(&arena, row->line, &got, &err);

    assert_int_equal(r, row->error ? -EPROTO : row->target != NULL);
    if (row->error)
        assert_contains(err.text, row->error);
    if (row->target) {
        assert_string_equal(got.target, row->target);
        assert_int_equal(got.netrpc, row->netrpc);
    }
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
