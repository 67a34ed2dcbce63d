#include "plugin/fetch.h"

#include <ctype.h>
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

#define DOWNLOAD_MS (10 * SL_MINUTE)

struct sl_fetch {
    uv_async_t done;
    pthread_t thread;
    atomic_bool cancelled;
    sl_fetch_cb *cb;
    void *userdata;

    /* The thread's, until it is done. */
    sl_arena arena;
    sl_plugin_entry entry;
    json_t *headers;
    const char *cache;
    const char *program;
    sl_error why;
};

static int verify(sl_fetch *fetch, sl_digest actual)
{
    const char *wanted = fetch->entry.sha256;
    if (!wanted || strcasecmp(wanted, actual.hex) == 0)
        return 0;
    return sl_error_set(&fetch->why, -EBADMSG,
                        "wrong checksum: the program's sha256 is %s, and the entry says %.80s",
                        actual.hex, wanted);
}

/* The cache names each program by its digest, so an upgrade never writes to a file that runs. */
static const char *cache_path(sl_fetch *fetch, const char *digest)
{
    return sl_arena_format(&fetch->arena, "%s/%s", fetch->cache, digest);
}

static int install(sl_fetch *fetch, const sl_buf *bytes)
{
    sl_digest digest = sl_sha256(bytes->data, bytes->length);
    const char *path = cache_path(fetch, digest.hex);
    if (verify(fetch, digest) < 0 || sl_folder_make(fetch->cache, &fetch->why) < 0 ||
        sl_file_write(path, bytes->data, bytes->length, 0700, &fetch->why) < 0)
        return -EIO;
    fetch->program = path;
    return 0;
}

static bool find_in_cache(sl_fetch *fetch)
{
    char *digest = sl_arena_strdup(&fetch->arena, sl_or(fetch->entry.sha256, ""));
    for (char *c = digest; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (!*digest || digest[strspn(digest, "0123456789abcdef")])
        return false;

    const char *path = cache_path(fetch, digest);
    SL_AUTO_BUF bytes = {0};
    if (sl_file_read(path, SL_FETCH_MAX_BYTES, &bytes, NULL) < 0 ||
        verify(fetch, sl_sha256(bytes.data, bytes.length)) < 0)
        return false;
    fetch->program = path;
    return true;
}

static bool is_cancelled(void *userdata)
{
    return ((sl_fetch *)userdata)->cancelled;
}

static int download(sl_fetch *fetch)
{
    if (find_in_cache(fetch))
        return 0;
    sl_http_request request = {
        .url = fetch->entry.location,
        .headers = fetch->headers,
        .follow_redirects = true,
        .max_bytes = SL_FETCH_MAX_BYTES,
        .deadline = {sl_monotonic_ms() + DOWNLOAD_MS, is_cancelled, fetch},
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

/* It runs where it is, since a script may need what lies beside it. Argo runs a copy, so a file
 * that nobody made executable works there; that one we copy too. */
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
        int r = sl_file_read(path, SL_FETCH_MAX_BYTES, &bytes, &fetch->why);
        if (r < 0)
            return r;
        if (!executable)
            return install(fetch, &bytes);
        r = verify(fetch, sl_sha256(bytes.data, bytes.length));
        if (r < 0)
            return r;
    }
    fetch->program = path;
    return 0;
}

static void *work(void *userdata)
{
    sl_fetch *fetch = userdata;
    const sl_plugin_entry *entry = &fetch->entry;
    if (entry->source == SL_PLUGIN_DOWNLOAD)
        download(fetch);
    else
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

sl_fetch *sl_fetch_start(const sl_host *host, const sl_plugin_entry *entry, const json_t *headers,
                         sl_fetch_cb *cb, void *userdata)
{
    sl_fetch *fetch = sl_alloc(sizeof *fetch);
    fetch->cb = cb;
    fetch->userdata = userdata;
    fetch->entry = sl_plugin_entry_copy(&fetch->arena, entry);
    fetch->headers = sl_arena_json(&fetch->arena, json_deep_copy(headers));
    fetch->cache = sl_arena_format(&fetch->arena, "%s/plugins", host->cache_folder);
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
