#include "plugin/fetch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/encode.h"
#include "base/text.h"
#include "io/file.h"
#include "io/http.h"
#include "plugin/download_cache.h"
#include "plugin/script_file.h"

#define DOWNLOAD_MS (10 * SL_MINUTE)

struct sl_fetch {
    uv_async_t done;
    pthread_t thread;
    atomic_bool cancelled;
    sl_fetch_cb *cb;
    void *userdata;

    /* Only the thread uses the rest, until it is done. */
    sl_arena arena;
    sl_plugin_spec entry;
    json_t *headers, *wanted;
    const char *download_cache;
    const char *program;
    sl_error why;
};

static int verify(sl_fetch *fetch, const sl_buf *bytes)
{
    sl_digest actual = sl_sha256(bytes->data, bytes->length);
    const char *wanted = fetch->entry.sha256;
    if (!wanted || strcasecmp(wanted, actual.hex) == 0)
        return 0;
    return sl_error_set(&fetch->why, -EBADMSG,
                        "wrong checksum: the program's sha256 is %s, and the entry says %.80s",
                        actual.hex, wanted);
}

static int install(sl_fetch *fetch, const sl_buf *bytes)
{
    int r = verify(fetch, bytes);
    if (r < 0)
        return r;
    /* Prune before writing, in case the disk is full. */
    sl_download_cache_prune(fetch->download_cache, fetch->wanted);
    return sl_download_cache_add(&fetch->arena, fetch->download_cache, bytes, &fetch->program,
                                 &fetch->why);
}

static int download(sl_fetch *fetch)
{
    fetch->program =
        sl_download_cache_find(&fetch->arena, fetch->download_cache, fetch->entry.sha256);
    if (fetch->program)
        return 0;
    sl_http_request request = {
        .url = fetch->entry.location,
        .headers = fetch->headers,
        .follow_redirects = true,
        .max_bytes = SL_DOWNLOAD_MAX_BYTES,
        .deadline = {sl_monotonic_ms() + DOWNLOAD_MS, sl_flag_is_set, &fetch->cancelled},
    };
    SL_AUTO_RESPONSE response = {0};
    int r = sl_http_send(&request, &response, &fetch->why);
    if (r < 0)
        return sl_error_wrap(&fetch->why, r, "cannot download it");
    if (response.status != 200) {
        /* The rest of the URL may hold a token. */
        SL_AUTO_FREE char *origin = sl_url_origin(request.url);
        return sl_error_set(&fetch->why, -EIO, "cannot download it: %s answered HTTP %d",
                            sl_or(origin, "the server"), response.status);
    }
    return install(fetch, &response.body);
}

/* A file runs where it is, since a script may need the files beside it. A file that is not
 * executable is copied first: Argo always runs a copy, so such a file works there. */
static int use_file(sl_fetch *fetch, const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return sl_error_errno(&fetch->why, "cannot run %s", path);
    if (!S_ISREG(info.st_mode))
        return sl_error_set(&fetch->why, -EINVAL, "cannot run %s: not a regular file", path);

    bool executable = access(path, X_OK) == 0;
    if (!executable || fetch->entry.sha256) {
        SL_AUTO_BUF bytes = {0};
        int r = sl_file_read(path, SL_DOWNLOAD_MAX_BYTES, &bytes, &fetch->why);
        if (r < 0)
            return r;
        if (!executable)
            return install(fetch, &bytes);
        r = verify(fetch, &bytes);
        if (r < 0)
            return r;
    }
    fetch->program = path;
    return 0;
}

static void *work(void *userdata)
{
    sl_fetch *fetch = userdata;
    const sl_plugin_spec *entry = &fetch->entry;
    if (entry->source == SL_PLUGIN_DOWNLOAD)
        download(fetch);
    else if (entry->source != SL_PLUGIN_SCRIPT ||
             sl_script_check(entry->location, &fetch->why) == 0)
        use_file(fetch,
                 entry->location ? entry->location : sl_bundled_path(&fetch->arena, entry->name));
    uv_async_send(&fetch->done);
    return NULL;
}

static void on_closed(uv_handle_t *done)
{
    sl_fetch *fetch = done->data;
    sl_arena_done(&fetch->arena);
    free(fetch);
}

static void on_done(uv_async_t *done)
{
    sl_fetch *fetch = done->data;
    if (fetch->thread)
        pthread_join(fetch->thread, NULL);
    if (!fetch->cancelled)
        fetch->cb(fetch->program, fetch->program ? NULL : fetch->why.text, fetch->userdata);
    uv_close((uv_handle_t *)done, on_closed);
}

sl_fetch *sl_fetch_start(const sl_host *host, const sl_plugin_spec *entry, const json_t *headers,
                         sl_fetch_cb *cb, void *userdata)
{
    sl_fetch *fetch = sl_alloc(sizeof *fetch);
    fetch->cb = cb;
    fetch->userdata = userdata;
    fetch->entry = sl_plugin_spec_copy(&fetch->arena, entry);
    fetch->headers = sl_arena_json(&fetch->arena, json_deep_copy(headers));
    fetch->wanted = sl_arena_json(&fetch->arena, json_deep_copy(host->digests));
    fetch->download_cache = sl_arena_format(&fetch->arena, "%s/plugins", host->cache_folder);
    uv_async_init(host->loop, &fetch->done, on_done);
    fetch->done.data = fetch;

    errno = pthread_create(&fetch->thread, NULL, work, fetch);
    if (errno) {
        sl_error_errno(&fetch->why, "cannot start a thread to fetch it");
        fetch->thread = 0;
        uv_async_send(&fetch->done);
    }
    return fetch;
}

void sl_fetch_cancel(sl_fetch *fetch)
{
    if (fetch)
        fetch->cancelled = true;
}
