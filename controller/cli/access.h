/* access.h: whether the caller may make a write, as the API server says in a
 * SelfSubjectAccessReview. Answers are kept, and renewed in the background. */
#pragma once

#include "cli/session.h"

typedef struct sl_access sl_access;

/* Borrows the session, and must be freed before that is closed. */
sl_access *sl_access_new(sl_session *session);
void sl_access_free(sl_access **pointer);
#define SL_AUTO_ACCESS SL_CLEANUP(sl_access_free) sl_access

/* Fails with -EACCES if the caller may not, and with -EINPROGRESS until the server has answered.
 * A server that refuses the review itself forbids nothing here: the write will tell. */
int sl_access_check(sl_access *access, const sl_request *write, sl_error *err);

/* Waits a moment for the first answers that are outstanding. Returns whether there were any. */
bool sl_access_settle(sl_access *access);
