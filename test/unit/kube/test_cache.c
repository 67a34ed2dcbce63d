#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "kube/cache.h"
#include "support/check.h"
#include "support/server.h"

#define METADATA(version)                                                                          \
    "\"metadata\": {\"namespace\": \"shop\", \"name\": \"cart\", \"uid\": \"u\", "                 \
    "\"resourceVersion\": \"" version "\"}"
#define OLD "{" METADATA("1") ", \"data\": {\"a\": \"old\"}}"
#define NEW "{" METADATA("2") ", \"data\": {\"a\": \"new\"}}"

static const struct row {
    const char *name;
    sl_verb verb;
    int status;
    const char *reply;
    int code;
    const char *held;  /* `data` in the table afterwards; NULL if the object is gone */
    const char *items; /* what a later read finds */
    bool dry_run, metadata_only;
} rows[] = {
    {"takes in the reply to a write", SL_MERGE, 200, NEW, 0, "a: new"},
    {"ignores a dry run", SL_APPLY, 200, NEW, 0, "a: old", .dry_run = true},
    {"ignores a conflict", SL_MERGE, 409, "{}", -ESTALE, "a: old"},
    {"hides what it deleted", SL_DELETE, 200, "{\"kind\": \"Status\"}", 0},
    {"hides what had gone already", SL_DELETE, 404, "{}", -ENOENT},
    {"reads back after a write with no clear answer", SL_MERGE, 500, "{}", -EIO, "a: new", NEW},
    {"reads back after such a delete", SL_DELETE, 504, "{}", -ETIMEDOUT, .items = ""},
    {"reads back all of what the writer holds as metadata", SL_APPLY, 500, "{}", -EIO, "a: new",
     NEW, .metadata_only = true},
};

static const struct row *current;

static void answer(const char *request, sl_buf *response)
{
    if (!sl_skip_prefix(request, "GET")) {
        server_respond(response, current->status, "", current->reply);
        return;
    }
    bool partial = strstr(request, "as=PartialObjectMetadataList");
    SL_AUTO_BUF list = {0};
    sl_buf_printf(&list, "{\"items\": [%s]}", partial ? "{" METADATA("2") "}" : current->items);
    server_respond(response, 200, "", list.data);
}

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    (void)table, (void)before, (void)after, (void)userdata;
}

static void on_reply(const sl_reply *reply, void *code)
{
    *(int *)code = reply->code;
}

static void check_row(void **state)
{
    const struct row *row = current = *state;
    SERVER(api, answer);
    uv_loop_t loop;
    uv_loop_init(&loop);
    const sl_kube_config home = {.origin = "the test", .server = server_url(api)};
    sl_cache *cache = sl_cache_new(&loop, &(sl_cache_options){&home, "shop", .changed = on_change});
    sl_kind kind = sl_kind_config_map;
    sl_ref ref = {NULL, &kind, "shop", "cart"};
    sl_table *table = sl_store_table(sl_cache_store(cache), ref);
    json_auto_t *old = yaml(OLD);
    sl_table_put(table, old);

    kind.metadata_only = row->metadata_only;
    json_auto_t *body = yaml("preconditions: {uid: u}");
    int code = -EINPROGRESS;
    sl_cache_send(cache, SL_LANE_WRITES,
                  &(sl_request){row->verb, ref, .body = body, .dry_run = row->dry_run}, on_reply,
                  &code);
    while (code == -EINPROGRESS)
        uv_run(&loop, UV_RUN_ONCE);

    const sl_entry *entry = sl_table_get(table, "shop", "cart");
    json_auto_t *held = entry ? sl_json_load(entry->text) : NULL;
    sl_cache_close(cache);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);

    assert_int_equal(code, row->code);
    assert_int_equal(held != NULL, row->held != NULL);
    assert_json(sl_json_at(held, "data"), sl_or(row->held, "null"));
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
