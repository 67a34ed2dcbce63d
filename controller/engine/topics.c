#include "engine/topics.h"

#include "base/alloc.h"

typedef struct sl_subscription {
    uint64_t topic;
    void *subscriber;
    struct sl_subscription *next, **previous_link;
} subscription;

void sl_topics_done(sl_topics *index)
{
    free(index->buckets);
    *index = (sl_topics){0};
}

static subscription **bucket_of(const sl_topics *index, uint64_t topic)
{
    return &index->buckets[(topic ^ topic >> 32) & (index->bucket_count - 1)];
}

static void insert(sl_topics *index, subscription *item)
{
    subscription **bucket = bucket_of(index, item->topic);
    item->next = *bucket;
    item->previous_link = bucket;
    if (item->next)
        item->next->previous_link = &item->next;
    *bucket = item;
}

static void make_room(sl_topics *index, size_t more)
{
    if (index->count + more < index->bucket_count)
        return;
    sl_topics old = *index;
    while (index->count + more >= index->bucket_count)
        index->bucket_count = SL_MAX(2 * index->bucket_count, 64);
    index->buckets = sl_alloc(index->bucket_count * sizeof(subscription *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (subscription *item = old.buckets[i], *next; item; item = next) {
            next = item->next;
            insert(index, item);
        }
    }
    free(old.buckets);
}

void sl_topics_subscribe(sl_topics *index, sl_interest *interest, void *subscriber,
                         const uint64_t *topics, size_t count)
{
    SL_EACH (item, *interest) {
        *item->previous_link = item->next;
        if (item->next)
            item->next->previous_link = item->previous_link;
    }
    index->count -= interest->count;
    free(interest->items);
    *interest = (sl_interest){0};
    if (count == 0)
        return;

    make_room(index, count);
    index->count += count;
    *interest = (sl_interest){sl_alloc(count * sizeof(subscription)), count};
    for (size_t i = 0; i < count; i++) {
        interest->items[i] = (subscription){topics[i], subscriber};
        insert(index, &interest->items[i]);
    }
}

static const subscription *first_from(const subscription *item, uint64_t topic)
{
    while (item && item->topic != topic)
        item = item->next;
    return item;
}

static const subscription *first(const sl_topics *index, uint64_t topic)
{
    return index->count ? first_from(*bucket_of(index, topic), topic) : NULL;
}

static void publish(const sl_topics *index, uint64_t topic, void (*wake)(void *))
{
    for (const subscription *item = first(index, topic); item; item = first_from(item->next, topic))
        wake(item->subscriber);
}

void sl_topics_publish(const sl_topics *index, const sl_table *table, const sl_entry *before,
                       const sl_entry *after, void (*wake)(void *subscriber))
{
    const sl_entry *entry = after ? after : before;
    if (!entry) {
        publish(index, sl_topic(table, SL_ASPECT_STATE, NULL, NULL), wake);
        return;
    }
    /* Until the table is ready no pass can use it, and then all its readers are woken. */
    if (table->state != SL_TABLE_READY)
        return;
    publish(index, sl_topic(table, SL_ASPECT_OBJECT, entry->namespace, entry->name), wake);
    publish(index, sl_topic(table, SL_ASPECT_NAMESPACE, entry->namespace, NULL), wake);
    publish(index, sl_topic(table, SL_ASPECT_NAMESPACE, NULL, NULL), wake);
    if (before)
        publish(index, sl_topic(table, SL_ASPECT_OWNER, before->owner, NULL), wake);
    if (after)
        publish(index, sl_topic(table, SL_ASPECT_OWNER, after->owner, NULL), wake);
}

bool sl_topics_has_readers(const sl_topics *index, const sl_table *table)
{
    return first(index, sl_topic(table, SL_ASPECT_STATE, NULL, NULL)) != NULL;
}
