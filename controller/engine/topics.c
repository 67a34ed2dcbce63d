#include "engine/topics.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/queue.h>

#include "base/alloc.h"

typedef struct sl_subscription {
    uint64_t topic;
    void *subscriber;
    LIST_ENTRY(sl_subscription) link;
} subscription;

typedef LIST_HEAD(, sl_subscription) subscriptions;

typedef struct topic_key {
    char hex[17];
} topic_key;

static topic_key key_of(uint64_t topic)
{
    topic_key key;
    snprintf(key.hex, sizeof key.hex, "%" PRIx64, topic);
    return key;
}

static subscriptions *find(const sl_topics *index, uint64_t topic)
{
    return sl_map_get(&index->subscribers, key_of(topic).hex);
}

void sl_topics_done(sl_topics *index)
{
    sl_map_done(&index->subscribers, free);
}

static void add(sl_topics *index, subscription *item)
{
    subscriptions *list = find(index, item->topic);
    if (!list) {
        list = sl_alloc(sizeof *list);
        sl_map_put(&index->subscribers, key_of(item->topic).hex, list);
    }
    LIST_INSERT_HEAD(list, item, link);
}

static void drop(sl_topics *index, subscription *item)
{
    LIST_REMOVE(item, link);
    if (LIST_EMPTY(find(index, item->topic)))
        free(sl_map_remove(&index->subscribers, key_of(item->topic).hex));
}

/* Most passes read just what the last one did. */
static bool is_unchanged(const sl_interest *interest, const uint64_t *topics, size_t count)
{
    bool same = interest->count == count;
    for (size_t i = 0; same && i < count; i++)
        same = interest->items[i].topic == topics[i];
    return same;
}

void sl_topics_subscribe(sl_topics *index, sl_interest *interest, void *subscriber,
                         const uint64_t *topics, size_t count)
{
    if (is_unchanged(interest, topics, count))
        return;
    sl_interest old = *interest;
    *interest = (sl_interest){count ? sl_alloc(count * sizeof(subscription)) : NULL, count};
    for (size_t i = 0; i < count; i++) {
        interest->items[i] = (subscription){topics[i], subscriber};
        add(index, &interest->items[i]);
    }
    SL_EACH (item, old)
        drop(index, item);
    free(old.items);
}

static void publish(const sl_topics *index, uint64_t topic, void (*wake)(void *))
{
    const subscriptions *list = find(index, topic);
    if (!list)
        return;
    const subscription *item;
    LIST_FOREACH (item, list, link)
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
    return find(index, sl_topic(table, SL_ASPECT_STATE, NULL, NULL)) != NULL;
}
