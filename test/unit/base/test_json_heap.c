#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_heap.h"
#include "support/check.h"

#define BLOCKS 60000

static struct {
    unsigned char *bytes;
    size_t size;
} blocks[BLOCKS];

static void make(size_t i, size_t size)
{
    blocks[i].size = size;
    blocks[i].bytes = memset(sl_json_heap_alloc(size), (int)(i % 251), size);
}

static void check_and_free(size_t i)
{
    for (size_t at = 0; at < blocks[i].size; at++)
        if (blocks[i].bytes[at] != i % 251)
            fail_msg("block %zu was overwritten", i);
    sl_json_heap_free(blocks[i].bytes);
}

/* The sizes go past the largest of the heap's own, and the pages past those that it keeps. */
static void blocks_never_overlap(void **state)
{
    (void)state;
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < BLOCKS; i++)
            make(i, 1 + (i + round) * 7 % 300);
        for (size_t i = 0; i < BLOCKS; i += 3) {
            check_and_free(i);
            make(i, 1 + i * 11 % 300);
        }
        for (size_t i = 0; i < BLOCKS; i++)
            check_and_free(i);
        assert_int_equal(sl_json_heap_bytes(), 0);
    }
}

static void *free_all(void *unused)
{
    for (size_t i = 0; i < BLOCKS; i++)
        check_and_free(i);
    make(0, 24);
    return unused;
}

static void another_thread_frees_while_the_owner_goes_on(void **state)
{
    (void)state;
    for (size_t i = 0; i < BLOCKS; i++)
        make(i, 24);
    assert_int_equal(sl_json_heap_bytes(), BLOCKS * 24);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, free_all, NULL), 0);
    for (size_t i = 0; i < BLOCKS; i++)
        sl_json_heap_free(memset(sl_json_heap_alloc(1 + i % 64), 0xff, 1 + i % 64));
    pthread_join(thread, NULL);
    assert_int_equal(sl_json_heap_bytes(), 0);
    check_and_free(0);
}

int main(void)
{
    sl_json_heap_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_never_overlap),
        cmocka_unit_test(another_thread_frees_while_the_owner_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
