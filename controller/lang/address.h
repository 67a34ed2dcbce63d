/* address.h: a repository's address, in any of the ways that Helm, Argo CD and Git spell one:
 * "https://user@host:8443/path", "host/path", "git@host:path". */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

/* No member is NULL. */
typedef struct sl_address {
    const char *scheme;          /* in lower case; "ssh" for git@host:path, and "" for host/path */
    const char *user, *password; /* decoded */
    const char *host;            /* in lower case, with its port if one was written */
    const char *hostname;        /* without the port */
    const char *path;            /* with no slash at either end */
    const char *text;            /* as written, less the password, and less the user unless SSH */
} sl_address;

/* The error does not quote the text, which may hold a password. */
int sl_address_parse(sl_arena *arena, const char *text, sl_address *ret, sl_error *err);

bool sl_address_is_loopback(const sl_address *address);

/* A path as it is compared: in lower case, without ".git" or a slash at either end. */
const char *sl_address_fold(sl_arena *arena, const char *path);
