/* remote.h: one job's access to one repository. The Git, OCI and Helm clients share it. */
#pragma once

#include "base/arena.h"
#include "domain/repository.h"
#include "io/http.h"
#include "lang/address.h"
#include "source/job.h"

#define SL_CHART_MAX_BYTES (32 * SL_MIB) /* of its archive */

typedef struct sl_remote {
    sl_arena *arena;
    sl_job_context *context;
    const sl_repository *repository;
    sl_address address;
    bool anonymous;
    json_t *secrets; /* every credential in use, to be kept out of errors */
} sl_remote;

int sl_remote_open(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                   sl_remote *ret, sl_error *err);
/* Returns `code`. If that is a failure, it puts the repository's name before the error and takes
 * the secrets out of it. Every public function of a client ends with this. */
int sl_remote_finish(const sl_remote *remote, int code, sl_error *err);

/* Values for the Authorization header, which then count as secrets. */
const char *sl_remote_basic(sl_remote *remote, const char *username, const char *password);
const char *sl_remote_bearer(sl_remote *remote, const char *token);
/* One of those for the repository's own credentials, or NULL if it has none. */
const char *sl_remote_login(sl_remote *remote);

/* The repository's noProxy as curl and git take it, or NULL. */
const char *sl_remote_no_proxy(const sl_remote *remote);

/* A GET with the repository's TLS settings and proxy, and the job's deadline, but no credentials
 * other than `authorization`, which may be NULL. */
sl_http_request sl_remote_request(const sl_remote *remote, const char *url,
                                  const char *authorization);
/* Like sl_http_send(), with advice in its errors. */
int sl_remote_send(const sl_remote *remote, const sl_http_request *request, sl_http_response *ret,
                   sl_error *err);
/* 0 for HTTP 200. Any other status is an error that quotes the server. A 429 or 503 also holds back
 * the host's other jobs. */
int sl_remote_check(const sl_remote *remote, const sl_http_response *response, sl_error *err);

/* "sha256:..." */
const char *sl_content_digest(sl_arena *arena, const sl_buf *content);
bool sl_is_digest(const char *text);
