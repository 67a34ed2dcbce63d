/* The pull half of the OCI distribution API. */

#include "source/registry.h"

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
#define MAX_REFERRER_PAGES 20
#define MAX_MANIFEST_BYTES (4 * SL_MIB)

#define CHART_CONFIG "application/vnd.cncf.helm.config.v1+json"
#define CHART_CONTENT "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
#define CHART_PROVENANCE "application/vnd.cncf.helm.chart.provenance.v1.prov"
#define INDEX "application/vnd.oci.image.index.v1+json"
#define OLD_CHART_CONTENT "application/tar+gzip"
/* Includes the media types that are not charts, or registries would answer 404 for such tags. */
#define MANIFESTS                                                                                  \
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "        \
    "application/vnd.docker.distribution.manifest.v2+json, "                                       \
    "application/vnd.docker.distribution.manifest.list.v2+json"

struct sl_registry {
    sl_remote *remote;
    const char *host, *path;
    bool plain;     /* speaks HTTP without TLS */
    bool undecided; /* on loopback, until we know whether it speaks TLS */
    const char *authorization;
};

typedef struct query {
    const char *method;
    const char *target; /* a URL, or a path that begins with "/v2/" */
    const char *accept;
    size_t max_bytes;
    bool slow; /* it may take until the job's deadline */
} query;

sl_registry *sl_registry_open(sl_remote *remote)
{
    const sl_address *address = &remote->address;
    bool hub = sl_one_of(address->host, SL_STRINGS("docker.io", "index.docker.io"));
    bool forced = remote->repository->plain_http;
    bool loopback = sl_address_is_loopback(address);
    sl_registry *reg = SL_NEW(remote->arena, sl_registry, 1);
    *reg = (sl_registry){
        .remote = remote,
        .host = hub ? "registry-1.docker.io" : address->host,
        .path = address->path,
        .plain = forced || loopback,
        .undecided = !forced && loopback,
    };
    return reg;
}

sl_remote *sl_registry_remote(const sl_registry *reg)
{
    return reg->remote;
}

static const char *endpoint(const sl_registry *reg, const char *section, const char *name)
{
    return sl_arena_format(reg->remote->arena, "/v2/%s/%s/%s", reg->path, section, name);
}

static const char *absolute(const sl_registry *reg, const char *target)
{
    if (*target != '/')
        return target;
    return sl_arena_format(reg->remote->arena, "%s://%s%s", reg->plain ? "http" : "https",
                           reg->host, target);
}

static bool is_own(const sl_registry *reg, const char *target)
{
    SL_AUTO_FREE char *own = sl_url_origin(absolute(reg, "/"));
    SL_AUTO_FREE char *other = sl_url_origin(absolute(reg, target));
    return sl_equal(own, other);
}

static int send_once(const sl_registry *reg, const query *q, sl_http_response *ret, sl_error *err)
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
static int send_either_way(sl_registry *reg, const query *q, sl_http_response *ret, sl_error *err)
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
static int ask(sl_registry *reg, const query *q, sl_http_response *ret, sl_error *err)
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

/* Whether the registry has refused a request as one that it does not implement. */
static bool is_not_understood(const sl_http_response *response)
{
    int status = response->status;
    return status == 400 || status == 404 || status == 405 || status == 406 || status == 501;
}

/* Moves *target to where the response's Link leads, or to NULL. */
static int next_page(const sl_registry *reg, const sl_http_response *response, const char **target,
                     sl_error *err)
{
    sl_arena *arena = reg->remote->arena;
    const char *link = sl_header_next_link(arena, sl_json_str(response->headers, "link"));
    const char *here = absolute(reg, *target);
    *target = link ? sl_arena_own(arena, sl_url_resolve(here, link)) : NULL;
    if (link && (!*target || sl_equal(*target, here)))
        return sl_error_set(err, -EBADMSG, "the link to the next page leads nowhere");
    if (link && !reg->plain && !sl_skip_prefix(*target, "https:"))
        return sl_error_set(err, -EBADMSG, "the link to the next page has no TLS");
    return 0;
}

/* ---- Tags. A tag cannot hold a "+", so Helm writes "_". */

typedef struct listing {
    sl_registry *reg;
    const char *target; /* of the next page, or NULL */
    bool guessed;       /* no Link has named that page */
    bool has_links;
    json_t *tags; /* as keys */
} listing;

static const char *page_after(const sl_registry *reg, const char *last)
{
    SL_AUTO_FREE char *escaped = sl_url_escape(sl_or(last, ""));
    return endpoint(reg, "tags",
                    sl_arena_format(reg->remote->arena, "list?n=%d%s%s", PAGE_SIZE,
                                    last ? "&last=" : "", escaped));
}

/* Some registries fill a page and send no Link. The rest is then asked for with `last`, until a
 * page is short or brings nothing new. A registry that has sent a Link is trusted to the end, since
 * its `last` may be a token and not a tag. */
static int read_page(listing *self, sl_error *err)
{
    query q = {.target = self->target, .accept = "application/json"};
    SL_AUTO_RESPONSE response = {0};
    int r = ask(self->reg, &q, &response, err);
    if (r < 0) {
        self->target = NULL;
        return self->guessed && is_not_understood(&response) ? 0 : r;
    }
    json_auto_t *page = sl_json_load(sl_buf_text(&response.body));
    const json_t *tags = json_object_get(page, "tags");
    if (!json_is_array(tags) && !json_is_null(tags))
        return sl_error_set(err, -EBADMSG,
                            "the answer is not a list of tags; check that the URL is a registry's");
    size_t known = json_object_size(self->tags);
    SL_JSON_EACH (tag, tags)
        if (json_is_string(tag))
            json_object_set_new(self->tags, json_string_value(tag), json_true());

    r = next_page(self->reg, &response, &self->target, err);
    self->has_links |= self->target != NULL;
    self->guessed = !self->has_links && json_array_size(tags) == PAGE_SIZE &&
                    json_object_size(self->tags) > known;
    if (self->guessed)
        self->target =
            page_after(self->reg, json_string_value(json_array_get(tags, PAGE_SIZE - 1)));
    return r;
}

static int list(sl_remote *remote, sl_strings *ret, json_t *digests, sl_error *err)
{
    (void)digests;
    sl_arena *arena = remote->arena;
    sl_registry *reg = sl_registry_open(remote);
    listing self = {reg, page_after(reg, NULL), .tags = sl_arena_json(arena, json_object())};
    for (int page = 1; self.target; page++) {
        int r = read_page(&self, err);
        if (r < 0)
            return page > 1 ? sl_error_wrap(err, r, "page %d of its tags", page) : r;
        if (json_object_size(self.tags) > MAX_TAGS || (self.target && page == MAX_PAGES))
            return sl_error_set(err, -E2BIG, "it has more than %zu tags or %d pages of them",
                                MAX_TAGS, MAX_PAGES);
    }
    const char *tag;
    json_t *unused;
    json_object_foreach (self.tags, tag, unused)
        *SL_PUSH(arena, *ret) = sl_arena_own(arena, sl_replace_all(tag, "_", "+"));
    return 0;
}

/* ---- Manifests and blobs. */

static int get_verified(sl_registry *reg, const query *q, const char *digest, sl_buf *ret,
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
int sl_registry_manifest(sl_registry *reg, const char *digest, sl_buf *ret, sl_error *err)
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

/* Fills in the digests of a chart's blobs from its manifest. */
static int find_parts(sl_arena *arena, const sl_buf *text, sl_chart_place *place, sl_error *err)
{
    json_t *manifest = sl_arena_json(arena, sl_json_load(sl_buf_text(text)));
    if (!sl_json_at(manifest, "schemaVersion"))
        return sl_error_set(err, -EBADMSG, "the answer is not a manifest");

    const json_t *layers = sl_json_at(manifest, "layers");
    const json_t *layer = sl_json_find(layers, "mediaType", CHART_CONTENT);
    if (!layer)
        layer = sl_json_find(layers, "mediaType", OLD_CHART_CONTENT);
    place->archive = sl_json_str(layer, "digest");
    place->config = sl_json_str(manifest, "config", "digest");
    place->provenance = sl_json_str(sl_json_find(layers, "mediaType", CHART_PROVENANCE), "digest");
    if (!sl_equal(sl_json_str(manifest, "config", "mediaType"), CHART_CONFIG) ||
        !sl_is_digest(place->archive))
        return sl_error_set(err, -SL_ENOTCHART, "not a Helm chart");
    return 0;
}

/* Sets *ret to the tag's digest. If the registry does not state it, downloads the manifest into
 * `manifest` to compute it. */
static int follow_tag(sl_registry *reg, const char *version, const char **ret, sl_buf *manifest,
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

int sl_registry_find_chart(sl_remote *remote, const char *reference, sl_chart_place *ret,
                           sl_error *err)
{
    sl_registry *reg = sl_registry_open(remote);
    sl_chart_place place = {.registry = reg, .manifest = reference};
    SL_AUTO_BUF manifest = {0};
    int r =
        sl_is_digest(reference) ? 0 : follow_tag(reg, reference, &place.manifest, &manifest, err);
    if (r == 0 && !manifest.length)
        r = sl_registry_manifest(reg, place.manifest, &manifest, err);
    if (r == 0)
        r = find_parts(remote->arena, &manifest, &place, err);
    if (r == 0)
        *ret = place;
    return r;
}

static int find_digest(sl_remote *remote, const char *version, const char **ret, sl_error *err)
{
    sl_chart_place place;
    int r = sl_registry_find_chart(remote, version, &place, err);
    if (r == 0)
        *ret = place.manifest;
    return r;
}

static int locate(sl_remote *remote, const char *version, const char *digest, sl_chart_place *ret,
                  sl_error *err)
{
    (void)version;
    return sl_registry_find_chart(remote, digest, ret, err);
}

static int download(sl_remote *remote, const sl_chart_place *place, sl_buf *ret, sl_error *err)
{
    (void)remote;
    query q = {.target = endpoint(place->registry, "blobs", place->archive),
               .max_bytes = SL_CHART_MAX_BYTES};
    return get_verified(place->registry, &q, place->archive, ret, err);
}

const sl_chart_client sl_registry_client = {list, find_digest, locate, download};

/* ---- Any artifact. */

int sl_registry_tag(sl_registry *reg, const char *tag, const char **ret, sl_error *err)
{
    SL_AUTO_BUF manifest = {0};
    return follow_tag(reg, tag, ret, &manifest, err);
}

int sl_registry_blob(sl_registry *reg, const char *digest, size_t max_bytes, sl_buf *ret,
                     sl_error *err)
{
    if (!sl_is_digest(digest))
        return sl_error_set(err, -EBADMSG, "\"%.80s\" is not a sha256 digest", sl_or(digest, ""));
    query q = {.target = endpoint(reg, "blobs", digest), .max_bytes = max_bytes, .slow = true};
    return get_verified(reg, &q, digest, ret, err);
}

int sl_registry_referrers(sl_registry *reg, const char *digest, json_t *descriptors, sl_error *err)
{
    query q = {"GET", endpoint(reg, "referrers", digest), INDEX, MAX_MANIFEST_BYTES};
    for (int page = 1; q.target; page++) {
        if (page > MAX_REFERRER_PAGES)
            return sl_error_set(err, -E2BIG, "it has more than %d pages of referrers",
                                MAX_REFERRER_PAGES);
        SL_AUTO_RESPONSE response = {0};
        int r = ask(reg, &q, &response, err);
        if (r < 0)
            return page == 1 && is_not_understood(&response) ? 0 : r;
        json_auto_t *index = sl_json_load(sl_buf_text(&response.body));
        if (!sl_json_at(index, "schemaVersion"))
            return sl_error_set(err, -EBADMSG, "the answer is not a list of referrers");
        json_array_extend(descriptors, sl_json_at(index, "manifests"));
        r = next_page(reg, &response, &q.target, err);
        if (r < 0)
            return r;
    }
    return 0;
}
