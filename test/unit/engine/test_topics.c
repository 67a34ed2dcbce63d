#include "engine/topics.h"
#include "support/check.h"

static const sl_table table = {.id = "sets", .state = SL_TABLE_READY};
static const sl_table loading = {.id = "sets"}, other = {.id = "pods", .state = SL_TABLE_READY};
static const sl_entry owned = {"shop", "cart", .owner = "u"},
                      orphan = {"shop", "cart", .owner = ""};

/* Each subscribes to something of `table`, and then a change is published. */
static const struct row {
    const char *name;
    sl_aspect aspect;
    const char *key, *subkey;
    const sl_table *changed;
    const sl_entry *before, *after;
    bool woken;
} rows[] = {
    {"its object comes", SL_ASPECT_OBJECT, "shop", "cart", &table, NULL, &owned, true},
    {"its object goes", SL_ASPECT_OBJECT, "shop", "cart", &table, &owned, NULL, true},
    {"another name", SL_ASPECT_OBJECT, "shopc", "art", &table, NULL, &owned},
    {"another table", SL_ASPECT_OBJECT, "shop", "cart", &other, NULL, &owned},
    {"a table that still loads", SL_ASPECT_OBJECT, "shop", "cart", &loading, NULL, &owned},
    {"its namespace", SL_ASPECT_NAMESPACE, "shop", NULL, &table, NULL, &owned, true},
    {"any namespace", SL_ASPECT_NAMESPACE, NULL, NULL, &table, NULL, &owned, true},
    {"another namespace", SL_ASPECT_NAMESPACE, "bank", NULL, &table, NULL, &owned},
    {"an adoption", SL_ASPECT_OWNER, "u", NULL, &table, &orphan, &owned, true},
    {"a release", SL_ASPECT_OWNER, "u", NULL, &table, &owned, &orphan, true},
    {"another owner", SL_ASPECT_OWNER, "v", NULL, &table, &owned, &owned},
    {"the state", SL_ASPECT_STATE, NULL, NULL, &loading, NULL, NULL, true},
    {"an object is not the state", SL_ASPECT_STATE, NULL, NULL, &table, NULL, &owned},
};

typedef struct subscriber {
    sl_interest interest;
    bool woken;
} subscriber;

static void wake(void *pointer)
{
    ((subscriber *)pointer)->woken = true;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_CLEANUP(sl_topics_done) sl_topics index = {0};
    subscriber one = {0};
    uint64_t topic = sl_topic(&table, row->aspect, row->key, row->subkey);
    sl_topics_subscribe(&index, &one.interest, &one, &topic, 1);
    sl_topics_publish(&index, row->changed, row->before, row->after, wake);
    sl_topics_subscribe(&index, &one.interest, &one, NULL, 0);
    assert_int_equal(one.woken, row->woken);
}

static void interests_survive_growth_and_are_replaced_whole(void **state)
{
    (void)state;
    SL_CLEANUP(sl_topics_done) sl_topics index = {0};
    subscriber crowd[300] = {0};
    const uint64_t both[] = {sl_topic(&other, SL_ASPECT_STATE, NULL, NULL),
                             sl_topic(&table, SL_ASPECT_STATE, NULL, NULL)};
    for (size_t i = 0; i < SL_COUNT(crowd); i++)
        sl_topics_subscribe(&index, &crowd[i].interest, &crowd[i], both, 2);
    for (size_t i = 0; i < SL_COUNT(crowd); i += 2)
        sl_topics_subscribe(&index, &crowd[i].interest, &crowd[i], both, 1);

    sl_topics_publish(&index, &table, NULL, NULL, wake);
    for (size_t i = 0; i < SL_COUNT(crowd); i++) {
        assert_int_equal(crowd[i].woken, i % 2);
        assert_true(sl_topics_has_readers(&index, &table));
        sl_topics_subscribe(&index, &crowd[i].interest, &crowd[i], NULL, 0);
    }
    assert_false(sl_topics_has_readers(&index, &table));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interests_survive_growth_and_are_replaced_whole),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
