#include "source/remote_file.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "source/cache.h"
#include "source/remote.h"

/* Any other status below 500 says that there is no such file, or that it is not for us. */
static bool may_pass(int status)
{
    return status == 0 || status == 408 || status == 429 || status >= 500;
}

static int cache_path(const sl_remote *remote, const char *digest, const char **ret, sl_error *err)
{
    return sl_cache_entry(remote->arena, remote->context, SL_CACHE_FILES, remote->repository,
                          digest, ret, err);
}

static int download(sl_remote *remote, const char *url, sl_http_response *ret, sl_error *err)
{
    const char *query = url + strcspn(url, "?#");
    url = sl_arena_format(remote->arena, "%s%s", remote->repository->url, query);
    sl_http_request request = sl_remote_request(remote, url, sl_remote_login(remote));
    request.max_bytes = SL_YAML_MAX_BYTES;
    int r = sl_remote_send(remote, &request, ret, err);
    if (r == 0 && ret->status == 404)
        return sl_error_set(err, -ENOENT, "not found; check the URL");
    return r < 0 ? r : sl_remote_check(remote, ret, err);
}

static int keep(const sl_remote *remote, const sl_buf *content, const char *digest, sl_error *err)
{
    const char *path = NULL;
    int r = cache_path(remote, digest, &path, err);
    return r < 0 || sl_cache_touch(path)
               ? r
               : sl_file_write(path, content->data, content->length, 0600, err);
}

static bool holds_manifests(const sl_buf *content)
{
    json_auto_t *documents = NULL;
    return sl_yaml_parse_all(sl_buf_text(content), content->length, &documents, NULL, NULL) == 0 &&
           sl_json_str(json_array_get(documents, 0), "kind");
}

int sl_file_digest_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_remote remote;
    int r = sl_remote_open(&arena, context, sl_repository_in(&arena, input), &remote, err);
    if (r < 0)
        return r;

    SL_AUTO_RESPONSE response = {0};
    sl_error cause;
    bool may_be_a_base = sl_json_bool(input, "mayBeABase");
    r = download(&remote, sl_or(sl_json_str(input, "url"), ""), &response, &cause);
    if (r == 0 && may_be_a_base && !holds_manifests(&response.body))
        r = sl_error_set(&cause, -EINVAL, "it holds no manifests");
    bool refused = r < 0 && !may_pass(response.status);
    const char *digest = sl_content_digest(&arena, &response.body);
    if (r == 0)
        r = keep(&remote, &response.body, digest, &cause);
    if (sl_remote_finish(&remote, r, &cause) < 0 && !(refused && may_be_a_base))
        return sl_error_set(err, r, "%s", cause.text);
    *ret =
        r < 0 ? json_pack("{s:s}", "notAFile", cause.text) : json_pack("{s:s}", "digest", digest);
    return 0;
}

static int fetch(sl_remote *remote, const char *url, const char *digest, sl_buf *ret, sl_error *err)
{
    const char *path = NULL;
    int r = cache_path(remote, digest, &path, err);
    if (r < 0 || (sl_file_read(path, SL_YAML_MAX_BYTES, ret, NULL) == 0 &&
                  sl_equal(sl_content_digest(remote->arena, ret), digest)))
        return r;

    SL_AUTO_RESPONSE response = {0};
    sl_buf_done(ret);
    r = download(remote, url, &response, err);
    if (r < 0)
        return r;
    if (!sl_equal(sl_content_digest(remote->arena, &response.body), digest))
        return sl_error_set(
            err, -EBADMSG,
            "it has changed since this revision was pinned, and the cache no longer "
            "has it; sync anew, and use a URL that names a version");
    sl_buf_append(ret, response.body.data, response.body.length);
    return sl_file_write(path, ret->data, ret->length, 0600, err);
}

int sl_remote_file_fetch(sl_job_context *context, const sl_repository *place, const char *url,
                         const char *digest, sl_buf *ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_remote remote;
    int r = sl_remote_open(&arena, context, place, &remote, err);
    return r < 0 ? r : sl_remote_finish(&remote, fetch(&remote, url, digest, ret, err), err);
}
