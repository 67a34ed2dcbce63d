#include "domain/annotation_list.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"

/* The API server takes 256 KiB. Some is left for other writers. */
#define MAX_ANNOTATIONS_BYTES (240 * SL_KIB)

json_t *sl_annotation_list_read(sl_arena *arena, const json_t *object,
                                const sl_annotation_list *list)
{
    const char *text = sl_annotation(object, list->key);
    json_t *stored = text ? sl_arena_json(arena, sl_json_load(text)) : NULL;
    json_t *items = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (item, stored)
        if (json_is_object(item) && json_array_size(stored) - item_index <= list->max_items)
            json_array_append(items, item);
    return items;
}

static size_t room_for(const json_t *object, const sl_annotation_list *list)
{
    size_t used = 0;
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(object, "metadata", "annotations"), key, value)
        used += sl_equal(key, list->key) ? 0 : strlen(key) + json_string_length(value);
    return used < MAX_ANNOTATIONS_BYTES ? SL_MIN(MAX_ANNOTATIONS_BYTES - used, list->max_bytes) : 0;
}

void sl_annotation_list_write(sl_arena *arena, json_t *object, const sl_annotation_list *list,
                              const json_t *items)
{
    size_t room = room_for(object, list);
    json_t *kept = sl_arena_json(arena, json_copy((json_t *)items));
    for (; json_array_size(kept) > 0; json_array_remove(kept, 0)) {
        const char *text = sl_arena_own(arena, sl_json_dump(kept));
        if (json_array_size(kept) <= list->max_items && strlen(text) <= room) {
            sl_json_set_str(sl_json_ensure(object, "metadata", "annotations"), list->key, text);
            return;
        }
    }
    json_object_del(sl_json_at(object, "metadata", "annotations"), list->key);
}

json_t *sl_annotations_draft(sl_pass *pass)
{
    json_t *draft = sl_pack(pass, "{}");
    json_object_update(sl_json_ensure(draft, "metadata", "annotations"),
                       sl_json_at(pass->self->json, "metadata", "annotations"));
    return draft;
}

void sl_annotations_save(sl_pass *pass, const json_t *draft)
{
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(sl_annotations_draft(pass), draft)));
}
