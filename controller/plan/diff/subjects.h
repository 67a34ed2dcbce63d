/* subjects.h: the Applications that a diff is about, and what each is to become. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

/* Of the pass's Application or ApplicationSet. `to` is NULL, "VERSION", "NAME=VERSION", or the id
 * of a release that is kept, as "ID" or "id=ID". Returns -EINPROGRESS while a generator runs.
 *
 * *ret is an array of these, by name:
 *
 *     name
 *     spec       what it is to have; absent if it is to be deleted
 *     pin        an operation that names its revisions; absent if the spec is to be resolved
 *     delivered  true if its set syncs it at each release, changed or not
 *     skipped    instead of the above: why the release leaves it alone
 *     error      instead of the above: why the set cannot write it */
int diff_subjects(sl_pass *pass, const char *to, json_t **ret, sl_error *err);
