/* The pull half of the OCI distribution API. */

#include "source/registry.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "lang/header.h"
#include "source/cache.h"
#include "source/chart_client.h"
#include "source/registry_login.h"

#define PAGE_SIZE 100 /* Quay and ECR refuse more */
#define MAX_PAGES 1000
#define MAX_TAGS (PAGE_SIZE * (size_t)MAX_PAGES)
#define MAX_MANIFEST_BYTES (4 * SL_MIB)

#define CHART_CONFIG "application/vnd.cncf.helm.config.v1+json"
#define CHART_CONTENT "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
#define OLD_CHART_CONTENT "application/tar+gzip"
/* Includes the media types that are not charts, or registries would answer 404 for such tags. */
#define MANIFESTS                                                                                  \
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "        \
    "application/vnd.docker.distribution.manifest.v2+json, "                                       \
    "application/vnd.docker.distribution.manifest.list.v2+json"

typedef struct registry {
    sl_remote *remote;
    const char *host, *path;
    bool plain;     /* speaks HTTP without TLS */
    bool undecided; /* on loopback, until we know whether it speaks TLS */
    const char *authorization;
} registry;

typedef struct query {
    const char *method;
    const char *target; /* a URL, or a path that begins with "/v2/" */
    const char *accept;
    size_t max_bytes;
    bool slow; /* it may take until the job's deadline */
} query;

static registry registry_of(sl_remote *remote)
{
    const sl_address *address = &remote->address;
    bool hub = sl_one_of(address->host, SL_STRINGS("docker.io", "index.docker.io"));
    bool forced = remote->repository->plain_http;
    bool loopback = sl_address_is_loopback(address);
    return (registry){
        .remote = remote,
        .host = hub ? "registry-1.docker.io" : address->host,
        .path = address->path,
        .plain = forced || loopback,
        .undecided = !forced && loopback,
    };
}

static const char *endpoint(const registry *reg, const char *section, const char *name)
{
    return sl_arena_format(reg->remote->arena, "/v2/%s/%s/%s", reg->path, section, name);
}

static const char *absolute(const registry *reg, const char *target)
{
    if (*target != '/')
        return target;
    return sl_arena_format(reg->remote->arena, "%s://%s%s", reg->plain ? "http" : "https",
                           reg->host, target);
}

static bool is_own(const registry *reg, const char *target)
{
    SL_AUTO_FREE char *own = sl_url_origin(absolute(reg, "/"));
    SL_AUTO_FREE char *other = sl_url_origin(absolute(reg, target));
    return sl_equal(own, other);
}

static int send_once(const registry *reg, const query *q, sl_http_response *ret, sl_error *err)
{
    const char *authorization = is_own(reg, q->target) ? reg->authorization : NULL;
    sl_http_request request =
        sl_remote_request(reg->remote, absolute(reg, q->target), authorization);
    request.method = q->method;
    request.max_bytes = q->max_bytes;
    if (q->slow)
        request.deadline = reg->remote->context->deadline;
    sl_json_set_str((json_t *)request.headers, "Accept", q->accept);
    return sl_remote_send(reg->remote, &request, ret, err);
}

/* A loopback registry may lack TLS. One that has it answers plain HTTP with a 400 or not at all.
 * The first request carries no credentials, so it is safe to try. */
static int send_either_way(registry *reg, const query *q, sl_http_response *ret, sl_error *err)
{
    int r = send_once(reg, q, ret, err);
    if (reg->undecided && (r == -EIO || ret->status == 400)) {
        sl_http_response_done(ret);
        reg->plain = false;
        r = send_once(reg, q, ret, err);
    }
    reg->undecided = false;
    return r;
}

/* Logs in when challenged, so a token that expires between pages is renewed. A second 401 is final.
 * The caller releases *ret even after a failure. */
static int ask(registry *reg, const query *q, sl_http_response *ret, sl_error *err)
{
    int r = send_either_way(reg, q, ret, err);
    if (r == 0 && ret->status == 401 && is_own(reg, q->target)) {
        const char *challenge = sl_json_str(ret->headers, "www-authenticate");
        r = sl_registry_login(reg->remote, absolute(reg, "/"), challenge, &reg->authorization, err);
        if (r == 0 && reg->authorization) {
            sl_http_response_done(ret);
            r = send_once(reg, q, ret, err);
        }
    }
    return r < 0 ? r : sl_remote_check(reg->remote, ret, err);
}

/* ---- Tags. A tag cannot hold a "+", so Helm writes "_". */

static int read_page(sl_arena *arena, const sl_buf *text, sl_strings *versions, sl_error *err)
{
    json_auto_t *page = sl_json_load(sl_buf_text(text));
    const json_t *tags = json_object_get(page, "tags");
    if (!json_is_array(tags) && !json_is_null(tags))
        return sl_error_set(err, -EBADMSG,
                            "the answer is not a list of tags; check that the URL is a registry's");
    SL_JSON_EACH (tag, tags)
        if (json_is_string(tag))
            *SL_PUSH(arena, *versions) =
                sl_arena_own(arena, sl_replace_all(json_string_value(tag), "_", "+"));
    return 0;
}

static int next_page(const registry *reg, const sl_http_response *response, const char **target,
                     sl_error *err)
{
    sl_arena *arena = reg->remote->arena;
    const char *link = sl_header_next_link(arena, sl_json_str(response->headers, "link"));
    const char *here = absolute(reg, *target);
    *target = link ? sl_arena_own(arena, sl_url_resolve(here, link)) : NULL;
    if (link && (!*target || sl_equal(*target, here)))
        return sl_error_set(err, -EBADMSG, "the link to the next page of tags leads nowhere");
    if (link && !reg->plain && !sl_skip_prefix(*target, "https:"))
        return sl_error_set(err, -EBADMSG, "the link to the next page of tags has no TLS");
    return 0;
}

static int list(sl_remote *remote, sl_strings *ret, json_t *digests, sl_error *err)
{
    (void)digests;
    registry reg = registry_of(remote);
    const char *first = sl_arena_format(remote->arena, "list?n=%d", PAGE_SIZE);
    query q = {.target = endpoint(&reg, "tags", first), .accept = "application/json"};
    sl_strings versions = {0};

    for (int page = 1; q.target; page++) {
        SL_AUTO_RESPONSE response = {0};
        int r = ask(&reg, &q, &response, err);
        if (r == 0)
            r = read_page(remote->arena, &response.body, &versions, err);
        if (r == 0)
            r = next_page(&reg, &response, &q.target, err);
        if (r < 0)
            return page > 1 ? sl_error_wrap(err, r, "page %d of its tags", page) : r;
        if (versions.count > MAX_TAGS || (q.target && page == MAX_PAGES))
            return sl_error_set(err, -E2BIG, "it has more than %zu tags or %d pages of them",
                                MAX_TAGS, MAX_PAGES);
    }
    *ret = versions;
    return 0;
}

/* ---- Manifests and blobs. */

static int get_verified(registry *reg, const query *q, const char *digest, sl_buf *ret,
                        sl_error *err)
{
    SL_AUTO_RESPONSE response = {0};
    int r = ask(reg, q, &response, err);
    if (r < 0)
        return r;
    if (digest && !sl_equal(sl_content_digest(reg->remote->arena, &response.body), digest))
        return sl_error_set(err, -EBADMSG, "what the registry sent for %s has another digest",
                            digest);
    *ret = response.body;
    response.body = (sl_buf){0};
    return 0;
}

/* Docker Hub counts each GET of a manifest as a pull, so they are kept by their digest. */
static int get_manifest(registry *reg, const char *digest, sl_buf *ret, sl_error *err)
{
    sl_remote *remote = reg->remote;
    const char *path = NULL;
    int r = sl_cache_entry(remote->arena, remote->context, "manifests", remote->repository, digest,
                           &path, err);
    if (r < 0)
        return r;
    if (sl_file_read(path, MAX_MANIFEST_BYTES, ret, NULL) == 0 &&
        sl_equal(sl_content_digest(remote->arena, ret), digest))
        return 0;

    sl_buf_done(ret);
    query q = {"GET", endpoint(reg, "manifests", digest), MANIFESTS, MAX_MANIFEST_BYTES};
    r = get_verified(reg, &q, digest, ret, err);
    return r < 0 ? r : sl_file_write(path, ret->data, ret->length, 0600, err);
}

/* The digest of the blob that is the chart's archive. */
static int find_archive(sl_arena *arena, const sl_buf *text, const char **ret, sl_error *err)
{
    json_t *manifest = sl_arena_json(arena, sl_json_load(sl_buf_text(text)));
    if (!sl_json_at(manifest, "schemaVersion"))
        return sl_error_set(err, -EBADMSG, "the answer is not a manifest");

    const json_t *layers = sl_json_at(manifest, "layers");
    const json_t *layer = sl_json_find(layers, "mediaType", CHART_CONTENT);
    if (!layer)
        layer = sl_json_find(layers, "mediaType", OLD_CHART_CONTENT);
    *ret = sl_json_str(layer, "digest");
    if (!sl_equal(sl_json_str(manifest, "config", "mediaType"), CHART_CONFIG) ||
        !sl_is_digest(*ret))
        return sl_error_set(err, -SL_ENOTCHART, "not a Helm chart");
    return 0;
}

/* Sets *ret to the tag's digest. If the registry does not state it, downloads the manifest into
 * `manifest` to compute it. */
static int follow_tag(registry *reg, const char *version, const char **ret, sl_buf *manifest,
                      sl_error *err)
{
    sl_arena *arena = reg->remote->arena;
    SL_AUTO_FREE char *tag = sl_replace_all(version, "+", "_");
    SL_AUTO_FREE char *escaped = sl_url_escape(tag);
    query q = {"HEAD", endpoint(reg, "manifests", escaped), MANIFESTS, MAX_MANIFEST_BYTES};
    SL_AUTO_RESPONSE response = {0};
    int r = ask(reg, &q, &response, err);
    if (r == -ENOENT)
        return sl_error_set(err, r, "not found; check the URL, and that it was pushed");
    if (r < 0 && response.status != 405)
        return r;

    *ret = sl_arena_strdup(arena, sl_json_str(response.headers, "docker-content-digest"));
    if (sl_is_digest(*ret))
        return 0;
    q.method = "GET";
    r = get_verified(reg, &q, NULL, manifest, err);
    *ret = sl_content_digest(arena, manifest);
    return r;
}

static int find_digest(sl_remote *remote, const char *version, const char **ret, sl_error *err)
{
    registry reg = registry_of(remote);
    const char *digest = version, *archive = NULL;
    SL_AUTO_BUF manifest = {0};
    int r = sl_is_digest(version) ? 0 : follow_tag(&reg, version, &digest, &manifest, err);
    if (r == 0 && !manifest.length)
        r = get_manifest(&reg, digest, &manifest, err);
    if (r == 0)
        r = find_archive(remote->arena, &manifest, &archive, err);
    if (r < 0)
        return r;
    *ret = digest;
    return 0;
}

static int download(sl_remote *remote, const char *version, const char *digest, sl_buf *ret,
                    sl_error *err)
{
    (void)version;
    registry reg = registry_of(remote);
    const char *archive = NULL;
    SL_AUTO_BUF manifest = {0};
    int r = get_manifest(&reg, digest, &manifest, err);
    if (r == 0)
        r = find_archive(remote->arena, &manifest, &archive, err);
    if (r < 0)
        return r;
    query q = {.target = endpoint(&reg, "blobs", archive), .max_bytes = SL_CHART_MAX_BYTES};
    return get_verified(&reg, &q, archive, ret, err);
}

const sl_chart_client sl_registry_client = {list, find_digest, download};

/* ---- Any artifact. */

int sl_registry_tag(sl_remote *remote, const char *tag, const char **ret, sl_error *err)
{
    registry reg = registry_of(remote);
    SL_AUTO_BUF manifest = {0};
    return follow_tag(&reg, tag, ret, &manifest, err);
}

int sl_registry_manifest(sl_remote *remote, const char *digest, sl_buf *ret, sl_error *err)
{
    registry reg = registry_of(remote);
    query q = {"GET", endpoint(&reg, "manifests", digest), MANIFESTS, MAX_MANIFEST_BYTES};
    return get_verified(&reg, &q, digest, ret, err);
}

int sl_registry_blob(sl_remote *remote, const char *digest, size_t max_bytes, sl_buf *ret,
                     sl_error *err)
{
    registry reg = registry_of(remote);
    query q = {.target = endpoint(&reg, "blobs", digest), .max_bytes = max_bytes, .slow = true};
    return get_verified(&reg, &q, digest, ret, err);
}
