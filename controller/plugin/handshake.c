#include "plugin/handshake.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/alloc.h"
#include "base/encode.h"
#include "base/text.h"

enum {
    CORE_VERSION,
    PROTOCOL_VERSION,
    NETWORK,
    ADDRESS,
    PROTOCOL,
    FIELD_COUNT,
};

const char *sl_socket_target(sl_arena *arena, const char *path)
{
    /* After two slashes, gRPC would expect a host. */
    while (sl_skip_prefix(path, "//"))
        path++;
    SL_AUTO_FREE char *escaped = sl_url_escape(path);
    SL_AUTO_FREE char *with_slashes = sl_replace_all(escaped, "%2F", "/");
    return sl_arena_format(arena, "unix:%s", with_slashes);
}

/* Requests hold Secrets and travel in the clear, so they must not leave the machine. */
static const char *loopback_target(sl_arena *arena, const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port = 0;
    if (!colon || !sl_parse_int(colon + 1, &port) || port < 1 || port > UINT16_MAX)
        return NULL;
    const char *host = sl_arena_strndup(arena, address, (size_t)(colon - address));
    if (sl_equal(host, "[::1]"))
        return sl_arena_format(arena, "ipv6:%s", address);
    if (sl_equal(host, "localhost"))
        host = "127.0.0.1";
    struct in_addr parsed;
    if (!sl_skip_prefix(host, "127.") || inet_pton(AF_INET, host, &parsed) != 1)
        return NULL;
    return sl_arena_format(arena, "ipv4:%s%s", host, colon);
}

static int read_address(sl_arena *arena, sl_handshake *handshake, sl_error *err)
{
    const char *address = handshake->address;
    if (sl_equal(handshake->network, "tcp")) {
        handshake->target = loopback_target(arena, address);
        if (!handshake->target)
            return sl_error_set(err, -EPROTO, "\"%.64s\" is not a loopback address and port",
                                address);
        return 0;
    }
    if (!sl_equal(handshake->network, "unix"))
        return sl_error_set(err, -EPROTO, "the network is \"%.16s\", and must be unix or tcp",
                            sl_or(handshake->network, ""));
    if (sl_empty(address) || address[0] != '/' || strlen(address) > SL_SOCKET_PATH_MAX)
        return sl_error_set(err, -EPROTO,
                            "the socket's path must be absolute and at most %d bytes long",
                            SL_SOCKET_PATH_MAX);
    handshake->target = sl_socket_target(arena, address);
    return 0;
}

static int read_fields(sl_arena *arena, const char *const *fields, sl_handshake *ret, sl_error *err)
{
    if (!sl_equal(fields[CORE_VERSION], "1") || !sl_equal(fields[PROTOCOL_VERSION], "1"))
        return sl_error_set(err, -EPROTO, "it announces version %s|%s, and Sluice speaks 1|1",
                            fields[CORE_VERSION], fields[PROTOCOL_VERSION]);
    /* go-plugin's first releases spoke only netrpc, and did not say so. */
    const char *protocol = sl_or(fields[PROTOCOL], "netrpc");
    if (!sl_one_of(protocol, SL_STRINGS("grpc", "netrpc")))
        return sl_error_set(err, -EPROTO, "the protocol is \"%.16s\", and must be grpc", protocol);

    *ret = (sl_handshake){fields[NETWORK], sl_or(fields[ADDRESS], ""),
                          .netrpc = sl_equal(protocol, "netrpc")};
    return read_address(arena, ret, err);
}

int sl_handshake_parse(sl_arena *arena, const char *line, sl_handshake *ret, sl_error *err)
{
    const char *fields[FIELD_COUNT] = {0};
    char *rest = sl_arena_strdup(arena, line);
    for (size_t i = 0; i < FIELD_COUNT && rest; i++)
        fields[i] = sl_trim(strsep(&rest, "|"));

    int64_t version = 0;
    if (!fields[ADDRESS] || !sl_parse_int(fields[CORE_VERSION], &version) ||
        !sl_parse_int(fields[PROTOCOL_VERSION], &version))
        return 0;
    int r = read_fields(arena, fields, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "bad handshake") : 1;
}
