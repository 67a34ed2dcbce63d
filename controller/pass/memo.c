#include "pass/memo.h"

#include <jansson.h>

#include "base/alloc.h"

struct sl_memo_value {
    struct sl_memo_value *next;
    const sl_memo_slot *slot;
    max_align_t value[];
};

void *sl_memo_get(sl_memo *memo, const sl_memo_slot *slot)
{
    for (struct sl_memo_value *each = memo->values; each; each = each->next)
        if (each->slot == slot)
            return each->value;

    struct sl_memo_value *added = sl_alloc(sizeof *added + slot->size);
    added->next = memo->values;
    added->slot = slot;
    memo->values = added;
    return added->value;
}

void sl_memo_done(sl_memo *memo)
{
    while (memo->values) {
        struct sl_memo_value *first = memo->values;
        memo->values = first->next;
        if (first->slot->done)
            first->slot->done(first->value);
        free(first);
    }
}

void *sl_memo_map_get(sl_map *map, const char *name, size_t size)
{
    if (!sl_map_get(map, name))
        sl_map_put(map, name, sl_alloc(size));
    return sl_map_get(map, name);
}

void sl_memo_map_done(void *map)
{
    sl_map_done(map, free);
}

void sl_memo_json_done(void *value)
{
    json_decref(*(json_t **)value);
}
