#include "base/alloc.h"
#include "base/map.h"
#include "support/check.h"

#define COUNT 1000

/* Each value is a copy of its key. */
static sl_map filled(void)
{
    sl_map map = {0};
    for (int i = 0; i < COUNT; i++) {
        char *key = sl_format("%d", i);
        assert_null(sl_map_put(&map, key, key));
    }
    return map;
}

static void finds_every_key_after_growing(void **state)
{
    (void)state;
    sl_map map = filled();
    assert_int_equal(map.count, COUNT);
    for (int i = 0; i < COUNT; i++) {
        SL_AUTO_FREE char *key = sl_format("%d", i);
        assert_string_equal(sl_map_get(&map, key), key);
    }
    assert_null(sl_map_get(&map, ""));
    sl_map_done(&map, free);
}

static void hands_back_the_value_that_a_key_had(void **state)
{
    (void)state;
    sl_map map = {0};
    int first = 0, second = 0;
    assert_null(sl_map_remove(&map, "a"));
    sl_map_put(&map, "a", &first);
    assert_ptr_equal(sl_map_put(&map, "a", &second), &first);
    assert_int_equal(map.count, 1);
    assert_ptr_equal(sl_map_remove(&map, "a"), &second);
    assert_null(sl_map_get(&map, "a"));
    sl_map_done(&map, NULL);
}

static void a_walk_may_remove_each_entry(void **state)
{
    (void)state;
    sl_map map = filled();
    int visited = 0;
    SL_MAP_EACH (entry, &map) {
        free(sl_map_remove(&map, entry->key));
        visited++;
    }
    assert_int_equal(visited, COUNT);
    assert_int_equal(map.count, 0);
    sl_map_done(&map, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_every_key_after_growing),
        cmocka_unit_test(hands_back_the_value_that_a_key_had),
        cmocka_unit_test(a_walk_may_remove_each_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
