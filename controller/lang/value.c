#include "lang/value.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"

sl_value sl_work_set_error(sl_work *work, const char *format, ...)
{
    if (work->code)
        return SL_NIL;
    va_list args;
    va_start(args, format);
    work->why = sl_arena_vformat(work->arena, format, args);
    va_end(args);
    work->code = -EINVAL;
    return SL_NIL;
}

static bool within(sl_work *work, bool inside, const char *excess)
{
    if (!inside && !work->code) {
        work->why = excess;
        work->code = -E2BIG;
    }
    return !work->code;
}

void sl_work_at(sl_work *work, size_t offset)
{
    if (!work->code)
        work->at = offset;
}

bool sl_spend(sl_work *work, size_t steps)
{
    if (!within(work, steps <= (size_t)work->steps, "it takes too many steps"))
        return false;
    work->steps -= (int64_t)steps;
    return true;
}

bool sl_work_fits(sl_work *work, size_t length)
{
    return within(work, length <= SL_VALUE_MAX_BYTES, "the text is longer than 1 MiB");
}

bool sl_spend_bytes(sl_work *work, size_t length)
{
    return sl_work_fits(work, length) && sl_spend(work, 1 + length / SL_BYTES_PER_STEP);
}

bool sl_descend(sl_work *work)
{
    if (!within(work, work->depth < SL_VALUE_MAX_DEPTH, "it is nested more than 100 deep") ||
        !sl_spend(work, 1))
        return false;
    work->depth++;
    return true;
}

void sl_ascend(sl_work *work)
{
    work->depth--;
}

int sl_work_report(const sl_work *work, const char *source, sl_error *err)
{
    if (!work->code)
        return 0;
    size_t line = 1, column = 1;
    for (size_t i = 0; i < work->at && source[i]; i++) {
        line += source[i] == '\n';
        column = source[i] == '\n' ? 1 : column + ((source[i] & 0xc0) != 0x80);
    }
    const char *newline = strchr(source, '\n');
    if (line == 1 && !(newline && newline[1]))
        return sl_error_set(err, work->code, "column %zu: %s", column, work->why);
    return sl_error_set(err, work->code, "line %zu, column %zu: %s", line, column, work->why);
}

sl_value sl_string_copy(sl_work *work, const char *bytes, size_t length)
{
    if (!sl_spend_bytes(work, length))
        return SL_STRING("");
    return SL_STRING(sl_arena_strndup(work->arena, bytes, length));
}

sl_value sl_string_take(sl_work *work, sl_buf *buf)
{
    sl_value string = sl_string_copy(work, sl_buf_text(buf), buf->length);
    sl_buf_done(buf);
    return string;
}

sl_value sl_list_new(sl_work *work)
{
    return (sl_value){SL_TYPE_LIST, .list = SL_NEW(work->arena, sl_values, 1)};
}

void sl_list_add(sl_work *work, sl_value list, sl_value item)
{
    if (sl_spend(work, 1))
        *SL_PUSH(work->arena, *list.list) = item;
}

sl_value sl_list_slice(sl_work *work, sl_value list, size_t from, size_t to)
{
    sl_value slice = sl_list_new(work);
    for (size_t i = from; i < to && !work->code; i++)
        sl_list_add(work, slice, list.list->items[i]);
    return slice;
}

sl_value sl_members_new(sl_work *work)
{
    return (sl_value){SL_TYPE_MAP, .map = SL_NEW(work->arena, sl_members, 1)};
}

/* Whether the key is there; *ret_index is where it is, or would go. */
static bool locate(const sl_members *map, const char *key, size_t *ret_index)
{
    size_t low = 0, high = map->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(map->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *ret_index = low;
    return low < map->count && strcmp(map->items[low].key, key) == 0;
}

static bool pay_to_shift(sl_work *work, const sl_members *map, size_t index)
{
    return sl_spend(work, 1 + (map->count - index) / SL_BYTES_PER_STEP);
}

void sl_members_put(sl_work *work, sl_value map, const char *key, sl_value value)
{
    sl_members *members = map.map;
    size_t i = 0;
    if (!locate(members, key, &i)) {
        if (!pay_to_shift(work, members, i))
            return;
        (void)SL_PUSH(work->arena, *members);
        memmove(members->items + i + 1, members->items + i,
                (members->count - i - 1) * sizeof(sl_member));
    }
    members->items[i] = (sl_member){key, value};
}

void sl_members_remove(sl_work *work, sl_value map, const char *key)
{
    sl_members *members = map.map;
    size_t i = 0;
    /* The next push may copy the whole map, so that is paid for too. */
    if (locate(members, key, &i) && sl_spend(work, members->count))
        memmove(members->items + i, members->items + i + 1,
                (--members->count - i) * sizeof(sl_member));
}

const sl_value *sl_members_get(sl_value map, const char *key)
{
    size_t i = 0;
    return locate(map.map, key, &i) ? &map.map->items[i].value : NULL;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const sl_member *)a)->key, ((const sl_member *)b)->key);
}

sl_value sl_value_from_json(sl_arena *arena, json_t *json)
{
    if (json_is_array(json)) {
        sl_values *list = SL_NEW(arena, sl_values, 1);
        SL_JSON_EACH (item, json) {
            sl_value value = sl_value_from_json(arena, item);
            *SL_PUSH(arena, *list) = value;
        }
        return (sl_value){SL_TYPE_LIST, .list = list};
    }
    if (json_is_object(json)) {
        sl_members *map = SL_NEW(arena, sl_members, 1);
        const char *key;
        json_t *item;
        json_object_foreach (json, key, item) {
            sl_member member = {key, sl_value_from_json(arena, item)};
            *SL_PUSH(arena, *map) = member;
        }
        if (map->count > 1)
            qsort(map->items, map->count, sizeof(sl_member), by_key);
        return (sl_value){SL_TYPE_MAP, .map = map};
    }
    if (json_is_string(json))
        return SL_STRING(json_string_value(json));
    if (json_is_number(json))
        return SL_FLOAT(json_number_value(json));
    return json_is_boolean(json) ? SL_BOOL(json_is_true(json)) : SL_NIL;
}

const char *sl_type_name(sl_type type)
{
    static const char *const names[] = {"nil",    "bool", "int", "float",
                                        "string", "list", "map", "any"};
    return names[type];
}

bool sl_type_is_number(sl_type type)
{
    return type == SL_TYPE_INT || type == SL_TYPE_FLOAT;
}

double sl_value_real(sl_value number)
{
    return number.type == SL_TYPE_INT ? (double)number.integer : number.real;
}

int64_t sl_value_integer(sl_value number)
{
    if (number.type == SL_TYPE_INT)
        return number.integer;
    return number.real >= -0x1p63 && number.real < 0x1p63 ? (int64_t)number.real : INT64_MIN;
}

static bool lists_equal(sl_work *work, const sl_values *a, const sl_values *b, bool loose)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = sl_value_equal(work, a->items[i], b->items[i], loose);
    return equal;
}

static bool maps_equal(sl_work *work, const sl_members *a, const sl_members *b, bool loose)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal =
            sl_value_equal(work, SL_STRING(a->items[i].key), SL_STRING(b->items[i].key), loose) &&
            sl_value_equal(work, a->items[i].value, b->items[i].value, loose);
    return equal;
}

static bool same_contents(sl_work *work, sl_value a, sl_value b, bool loose)
{
    switch (a.type) {
    case SL_TYPE_BOOL:
        return a.flag == b.flag;
    case SL_TYPE_INT:
        return a.integer == b.integer;
    case SL_TYPE_FLOAT:
        return a.real == b.real;
    case SL_TYPE_STRING:
        return sl_spend(work, strlen(a.text) / SL_BYTES_PER_STEP) && strcmp(a.text, b.text) == 0;
    case SL_TYPE_LIST:
        return lists_equal(work, a.list, b.list, loose);
    case SL_TYPE_MAP:
        return maps_equal(work, a.map, b.map, loose);
    default:
        return true;
    }
}

bool sl_value_equal(sl_work *work, sl_value a, sl_value b, bool loose)
{
    if (!sl_descend(work))
        return false;
    bool equal = a.type == b.type
                     ? same_contents(work, a, b, loose)
                     : loose && sl_type_is_number(a.type) && sl_type_is_number(b.type) &&
                           sl_value_real(a) == sl_value_real(b);
    sl_ascend(work);
    return equal;
}
