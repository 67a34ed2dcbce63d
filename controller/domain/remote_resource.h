/* remote_resource.h: a base, file or chart that a source takes from outside its repository,
 * and the pins that say which content a release got for each. */
#pragma once

#include "domain/repository.h"

#define SL_MAX_REMOTE_RESOURCES 100 /* of one source, whose pins must fit in a status */

/* A text that is not set is NULL. Any of them may hold a password, so show only the title. */
typedef struct sl_remote_resource {
    const char *file;     /* its URL, if it may be a file */
    const char *url;      /* of the repository, if it may be a base or is a chart */
    const char *revision; /* in that repository */
    const char *path;     /* of a base */
    const char *chart;
} sl_remote_resource;

/* Whether it is an http:// or https:// URL, which kustomize would download. */
bool sl_is_file_url(const char *text);
/* Reads an entry such as those of `resources`, in kustomize's spellings. A URL may be both a file
 * and a base until its server has been asked. False if the entry names nothing remote. */
bool sl_remote_resource_parse(sl_arena *arena, const char *text, sl_remote_resource *ret);

/* Jobs take and give JSON. */
json_t *sl_remote_resource_json(sl_arena *arena, sl_remote_resource resource);
sl_remote_resource sl_remote_resource_from(const json_t *json);

const char *sl_remote_resource_title(sl_arena *arena, sl_remote_resource resource);

/* Who asks for a remote resource. */
typedef struct sl_remote_access {
    const json_t *keyring, *source_repos; /* the project's */
    const sl_repository *parent;          /* the one whose kustomization names it */
} sl_remote_access;

/* The resource's repository, or with `as_file` its file's URL as one, without the query. Fails with
 * -EPERM if the project does not allow it. */
int sl_remote_resource_open(sl_arena *arena, sl_remote_access access, sl_remote_resource resource,
                            bool as_file, sl_repository **ret, sl_error *err);

/* ---- Pins.
 *
 * They are in the digest of a source's revision: words of the form KEY=COMMIT for a base,
 * KEY=DIGEST for a file, and KEY=VERSION@DIGEST for a chart. A key is a hash, so pins show no URL.
 */

typedef struct sl_pin {
    const char *revision; /* a commit or a chart's version; NULL for a file */
    const char *digest;   /* NULL for a base */
} sl_pin;

const char *sl_remote_resource_key(sl_arena *arena, sl_remote_resource resource);
/* A chart's digest comes before any pins. */
const char *sl_digest_without_pins(sl_arena *arena, const char *digest);
const char *sl_pin_format(sl_arena *arena, sl_remote_resource resource, sl_pin pin);
bool sl_pin_find(sl_arena *arena, const char *pins, sl_remote_resource resource, sl_pin *ret);
