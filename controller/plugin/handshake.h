/* handshake.h: the line in which a plugin says where it listens, as in HashiCorp's go-plugin:
 * "1|1|unix|/path/to/socket|grpc". */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

#define SL_SOCKET_PATH_MAX 107

typedef struct sl_handshake {
    const char *network, *address;
    const char *target; /* the address in gRPC's notation */
    bool netrpc;        /* a plugin for Argo Rollouts, which needs the bridge */
} sl_handshake;

/* 1 for a handshake, 0 for any other line, and an error for a handshake that we cannot use. */
int sl_handshake_parse(sl_arena *arena, const char *line, sl_handshake *ret, sl_error *err);

/* gRPC's name for a unix socket. */
const char *sl_socket_target(sl_arena *arena, const char *path);
