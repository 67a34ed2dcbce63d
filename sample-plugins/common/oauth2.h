/* oauth2.h: tokens by the client credentials grant (RFC 6749, 4.4). Any thread. */
#pragma once

#include "io/http.h"

typedef struct oauth2_client {
    const char *token_url;
    const char *id, *secret;
    json_t *scopes; /* an array of strings, or NULL */
} oauth2_client;

/* Gives the value of an Authorization header, for the caller to free. A token is used again until
 * shortly before it expires. A new one is fetched with the TLS settings and deadline of `like`. */
int oauth2_authorization(const oauth2_client *client, const sl_http_request *like, char **ret,
                         sl_error *err);

/* For a token that was refused. Returns whether one was kept. */
bool oauth2_forget(const oauth2_client *client);
