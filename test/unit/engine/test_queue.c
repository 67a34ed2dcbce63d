#include "engine/queue.h"
#include "support/check.h"

#define MANY (3 * (size_t)SL_WRITERS_PER_SUBQUEUE)

static const char apps, sets;

static void join_all(sl_queue *queue, sl_queue_item *tickets, size_t count, const void *group)
{
    for (size_t i = 0; i < count; i++) {
        tickets[i] = (sl_queue_item){&tickets[i], group};
        sl_queue_join(queue, &tickets[i], 0);
    }
}

/* Lets all that may go begin a write, and counts them. */
static size_t start_writers(sl_queue *queue)
{
    size_t count = 0;
    for (sl_queue_item *next; (next = sl_queue_next(queue)); count++)
        sl_queue_writing(queue, next);
    return count;
}

static void a_subqueue_waits_for_its_writers_and_keeps_its_order(void **state)
{
    (void)state;
    SL_CLEANUP(sl_queue_done) sl_queue queue = {0};
    sl_queue_item many[MANY];
    join_all(&queue, many, MANY, &apps);
    sl_queue_join(&queue, &many[0], 0);

    assert_int_equal(start_writers(&queue), SL_WRITERS_PER_SUBQUEUE);
    assert_int_equal(queue.waiting, MANY - SL_WRITERS_PER_SUBQUEUE);

    sl_queue_leave(&queue, &many[SL_WRITERS_PER_SUBQUEUE]);
    sl_queue_written(&many[0], false, 0);
    assert_ptr_equal(sl_queue_next(&queue), &many[SL_WRITERS_PER_SUBQUEUE + 1]);
}

static void a_full_subqueue_holds_up_no_other(void **state)
{
    (void)state;
    SL_CLEANUP(sl_queue_done) sl_queue queue = {0};
    sl_queue_item many[MANY], set;
    join_all(&queue, many, MANY, &apps);
    start_writers(&queue);
    join_all(&queue, &set, 1, &sets);
    assert_ptr_equal(sl_queue_next(&queue), &set);
}

static void objects_that_stalled_hold_up_only_each_other(void **state)
{
    (void)state;
    SL_CLEANUP(sl_queue_done) sl_queue queue = {0};
    sl_queue_item bad[MANY], good;
    join_all(&queue, bad, MANY, &apps);
    for (sl_queue_item *next; (next = sl_queue_next(&queue));) {
        sl_queue_writing(&queue, next);
        sl_queue_stalled(&queue, next);
    }
    assert_int_equal(queue.waiting, 0);

    for (size_t i = 0; i < MANY; i++) {
        sl_queue_written(&bad[i], true, 0);
        sl_queue_join(&queue, &bad[i], 0);
    }
    assert_int_equal(start_writers(&queue), SL_WRITERS_PER_SUBQUEUE);
    join_all(&queue, &good, 1, &apps);
    assert_ptr_equal(sl_queue_next(&queue), &good);

    /* One quick write clears an object's name. */
    sl_queue_written(&bad[0], false, 0);
    assert_int_equal(start_writers(&queue), 1);
    sl_queue_join(&queue, &bad[0], 0);
    assert_ptr_equal(sl_queue_next(&queue), &bad[0]);

    /* So does a minute without one. */
    sl_queue_leave(&queue, &bad[MANY - 1]);
    sl_queue_join(&queue, &bad[MANY - 1], 60000);
    assert_ptr_equal(sl_queue_next(&queue), &bad[MANY - 1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_subqueue_waits_for_its_writers_and_keeps_its_order),
        cmocka_unit_test(a_full_subqueue_holds_up_no_other),
        cmocka_unit_test(objects_that_stalled_hold_up_only_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
