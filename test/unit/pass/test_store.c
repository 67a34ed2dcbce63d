#include <inttypes.h>

#include "base/json.h"
#include "pass/store.h"
#include "support/check.h"

/* One thing that is heard of the object shop/cart. */
typedef struct change {
    enum {
        END,
        WATCHED,
        WATCHED_GO,
        WROTE,
        DELETED,
        ASKED, /* for a list */
        LISTED,
        NOT_LISTED,
    } how;
    const char *uid;
    uint64_t version;
} change;

static const struct row {
    const char *name;
    change change[5];
    uint64_t held; /* its version afterwards; 0 if it is gone */
    int changes;
} rows[] = {
    {"moves forwards", {{WATCHED, "a", 9}, {WATCHED, "a", 10}}, 10, 2},
    {"a late event after our write", {{WROTE, "a", 5}, {WATCHED, "a", 4}}, 5, 1},
    {"the echo of our write is no change", {{WROTE, "a", 5}, {WATCHED, "a", 5}}, 5, 1},
    {"a late reply after an event", {{WATCHED, "a", 6}, {WROTE, "a", 5}}, 6, 1},
    {"a late reply after a deletion",
     {{WATCHED, "a", 5}, {WATCHED_GO, "a", 6}, {WROTE, "a", 5}},
     0,
     2},
    {"a late event after our delete", {{WATCHED, "a", 1}, {DELETED, "a"}, {WATCHED, "a", 2}}, 0, 2},
    {"a late list after our delete",
     {{WATCHED, "a", 1}, {ASKED}, {DELETED, "a"}, {LISTED, "a", 2}},
     0,
     2},
    {"a new object of the same name", {{WATCHED, "a", 1}, {DELETED, "a"}, {WROTE, "b", 3}}, 3, 3},
    {"the old object's end after the new one's start",
     {{WATCHED, "a", 1}, {WROTE, "b", 3}, {WATCHED_GO, "a", 2}},
     3,
     2},
    {"our delete of the old object", {{WATCHED, "b", 3}, {DELETED, "a"}}, 3, 1},
    {"a list that lacks it", {{WATCHED, "a", 1}, {ASKED}, {NOT_LISTED, "", 2}}, 0, 2},
    {"a list from before our create", {{ASKED}, {WROTE, "a", 3}, {NOT_LISTED, "", 2}}, 3, 1},
    {"a list from after another's delete", {{ASKED}, {WROTE, "a", 3}, {NOT_LISTED, "", 4}}, 0, 2},
    {"a list from before our update", {{ASKED}, {WROTE, "a", 3}, {LISTED, "a", 2}}, 3, 1},
    {"a list of the same is no change", {{WATCHED, "a", 5}, {ASKED}, {LISTED, "a", 5}}, 5, 1},
    {"a restore takes back an update", {{WATCHED, "a", 9}, {ASKED}, {LISTED, "a", 4}}, 4, 2},
    {"a restore takes back a create", {{WROTE, "a", 9}, {ASKED}, {NOT_LISTED, "", 4}}, 0, 2},
    {"a restore takes back a delete",
     {{WATCHED, "a", 3}, {DELETED, "a"}, {ASKED}, {LISTED, "a", 3}},
     3,
     3},
};

static void hear(sl_table *table, const change *item)
{
    json_auto_t *object =
        json_pack("{s:{s:s, s:s, s:s, s:o}}", "metadata", "namespace", "shop", "name", "cart",
                  "uid", item->uid, "resourceVersion", json_sprintf("%" PRIu64, item->version));
    if (item->how == WATCHED || item->how == WATCHED_GO)
        table->version = item->version;
    if (item->how == LISTED)
        sl_table_list_item(table, object);

    if (item->how == WATCHED)
        sl_table_put(table, object);
    else if (item->how == WATCHED_GO)
        sl_table_remove(table, object);
    else if (item->how == WROTE)
        sl_table_wrote(table, object);
    else if (item->how == DELETED)
        sl_table_deleted(table, "shop", "cart", item->uid);
    else if (item->how == ASKED)
        sl_table_list_begin(table);
    else
        sl_table_list_end(table, item->version);
}

static void count(const sl_table *table, const sl_entry *before, const sl_entry *after,
                  void *changes)
{
    (void)table, (void)before, (void)after;
    ++*(int *)changes;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    int changes = 0;
    SL_CLEANUP(sl_store_done) sl_store store = {.changed = count, .userdata = &changes};
    sl_table *table = sl_store_table(&store, (sl_ref){.kind = &sl_kind_service});
    for (const change *item = row->change; item->how != END; item++)
        hear(table, item);

    const sl_entry *entry = sl_table_get(table, "shop", "cart");
    assert_int_equal(entry ? entry->version : 0, row->held);
    assert_int_equal(changes, row->changes);
}

static json_t *held_as(const sl_kind *kind)
{
    SL_CLEANUP(sl_store_done) sl_store store = {0};
    json_auto_t *object =
        yaml("{data: {key: secret}, metadata: {namespace: shop, name: cart,"
             " annotations: {kubectl.kubernetes.io/last-applied-configuration: secret}}}");
    sl_table *table = sl_store_table(&store, (sl_ref){NULL, kind, "shop"});
    sl_table_put(table, object);
    return sl_json_load(sl_table_get(table, "shop", "cart")->text);
}

static void holds_no_more_than_the_kind_asks_for(void **state)
{
    (void)state;
    sl_kind kind = sl_kind_secret;
    json_auto_t *whole = held_as(&kind);
    assert_json_has(whole, "{kind: Secret, data: {key: secret}}");
    kind.metadata_only = true;
    json_auto_t *part = held_as(&kind);
    assert_json(part, "{apiVersion: v1, kind: Secret,"
                      " metadata: {namespace: shop, name: cart, annotations: {}}}");
}

static void tables_are_shared_only_within_a_scope(void **state)
{
    (void)state;
    SL_CLEANUP(sl_store_done) sl_store store = {0};
    const sl_table *services = sl_store_table(&store, (sl_ref){NULL, &sl_kind_service, "a"});
    assert_ptr_equal(sl_store_find(&store, (sl_ref){"", &sl_kind_service, "b"}), services);
    assert_null(sl_store_find(&store, (sl_ref){"east", &sl_kind_service, "a"}));
    sl_store_table(&store, (sl_ref){NULL, &sl_kind_secret, "a"});
    assert_null(sl_store_find(&store, (sl_ref){NULL, &sl_kind_secret, "b"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_no_more_than_the_kind_asks_for),
        cmocka_unit_test(tables_are_shared_only_within_a_scope),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
