/* topics.h: who is to be woken for what. pass/store.h says what a topic is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/map.h"
#include "pass/store.h"

/* Starts as {0}. */
typedef struct sl_topics {
    sl_map subscribers; /* by topic, in hexadecimal; a topic without any has no entry */
} sl_topics;

/* All the subscriptions of one subscriber. Starts as {0}. */
typedef struct sl_interest {
    struct sl_subscription *items;
    size_t count;
} sl_interest;

/* Every interest must be empty by now. */
void sl_topics_done(sl_topics *index);

/* Replaces the subscriber's interest; a count of 0 empties it. */
void sl_topics_subscribe(sl_topics *index, sl_interest *interest, void *subscriber,
                         const uint64_t *topics, size_t count);

/* Calls wake for the subscribers to a change of the store, some perhaps more than once. It must not
 * change any interest. */
void sl_topics_publish(const sl_topics *index, const sl_table *table, const sl_entry *before,
                       const sl_entry *after, void (*wake)(void *subscriber));

bool sl_topics_has_readers(const sl_topics *index, const sl_table *table);
