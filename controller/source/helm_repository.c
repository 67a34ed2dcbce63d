/* Classic Helm repositories: an index.yaml that points at archives. */

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "lang/helm_index.h"
#include "source/chart_client.h"

#define MAX_INDEX_BYTES (128 * SL_MIB)

static const char *index_url(const sl_remote *remote)
{
    return sl_arena_format(remote->arena, "%s/index.yaml", remote->repository->url);
}

/* An index may point anywhere, and only the repository's own server gets its credentials. */
static const char *authorization_for(sl_remote *remote, const char *url)
{
    SL_AUTO_FREE char *own = sl_url_origin(index_url(remote));
    SL_AUTO_FREE char *other = sl_url_origin(url);
    return sl_equal(own, other) ? sl_remote_login(remote) : NULL;
}

static int get(sl_remote *remote, const char *url, size_t max_bytes, sl_buf *ret, sl_error *err)
{
    sl_http_request request = sl_remote_request(remote, url, authorization_for(remote, url));
    request.max_bytes = max_bytes;
    SL_AUTO_RESPONSE response = {0};
    int r = sl_remote_send(remote, &request, &response, err);
    if (r == 0)
        r = sl_remote_check(remote, &response, err);
    if (r < 0)
        return r;
    *ret = response.body;
    response.body = (sl_buf){0};
    return 0;
}

static int read_index(sl_remote *remote, sl_index_entries *ret, sl_error *err)
{
    SL_AUTO_BUF text = {0};
    int r = get(remote, index_url(remote), MAX_INDEX_BYTES, &text, err);
    if (r < 0)
        return sl_error_wrap(err, r, "index.yaml");
    return sl_helm_index_read(remote->arena, sl_buf_text(&text), text.length,
                              remote->repository->chart, ret, err);
}

static int list(sl_remote *remote, sl_strings *ret, json_t *digests, sl_error *err)
{
    sl_index_entries entries = {0};
    int r = read_index(remote, &entries, err);
    SL_EACH (entry, entries) {
        *SL_PUSH(remote->arena, *ret) = entry->version;
        if (sl_is_digest(entry->digest) && !sl_json_at(digests, entry->version))
            sl_json_set_str(digests, entry->version, entry->digest);
    }
    return r;
}

static int get_archive(sl_remote *remote, const char *version, sl_buf *ret, sl_error *err)
{
    sl_index_entries entries = {0};
    int r = read_index(remote, &entries, err);
    if (r < 0)
        return r;
    SL_EACH (entry, entries) {
        if (!sl_equal(entry->version, version))
            continue;
        SL_AUTO_FREE char *url = sl_url_resolve(index_url(remote), entry->url);
        return get(remote, url, SL_CHART_MAX_BYTES, ret, err);
    }
    return sl_error_set(err, -ENOENT, "not in index.yaml");
}

/* Only for the versions whose digest the index leaves out. */
static int find_digest(sl_remote *remote, const char *version, const char **ret, sl_error *err)
{
    SL_AUTO_BUF archive = {0};
    int r = get_archive(remote, version, &archive, err);
    if (r == 0)
        *ret = sl_content_digest(remote->arena, &archive);
    return r;
}

static int download(sl_remote *remote, const char *version, const char *digest, sl_buf *ret,
                    sl_error *err)
{
    int r = get_archive(remote, version, ret, err);
    if (r == 0 && !sl_equal(sl_content_digest(remote->arena, ret), digest))
        return sl_error_set(err, -EBADMSG,
                            "the archive is not %s: it was replaced, or the index is out of date",
                            digest);
    return r;
}

const sl_chart_client sl_helm_repository_client = {list, find_digest, download};
