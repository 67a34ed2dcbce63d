#include "api/field_set.h"

#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"

#define NOWHERE SIZE_MAX
#define EACH_STEP(step, below, set)                                                                \
    const char *(step);                                                                            \
    json_t *(below);                                                                               \
    json_object_foreach ((json_t *)(set), step, below)

static bool is_leaf(const json_t *set)
{
    return json_object_size(set) == 0;
}

/* A manifest may leave out a key that has a default, as a port does with its protocol. */
static bool has_keys(const json_t *element, const json_t *keys, bool by_default)
{
    size_t stated = 0;
    EACH_STEP(key, wanted, keys)
    {
        const json_t *value = sl_json_at(element, key);
        bool may_be_default = by_default && (!sl_equal(key, "protocol") ||
                                             sl_equal(json_string_value(wanted), "TCP"));
        if (value ? !sl_json_equal(value, wanted) : !may_be_default)
            return false;
        stated += value != NULL;
    }
    return stated > 0;
}

static size_t position(const json_t *list, const char *step)
{
    bool by_keys = sl_skip_prefix(step, "k:");
    if (!by_keys && !sl_skip_prefix(step, "v:"))
        return NOWHERE;
    json_auto_t *wanted = sl_json_load(step + 2);
    for (int by_default = 0; by_default <= 1; by_default++)
        SL_JSON_EACH (element, list)
            if (by_keys ? has_keys(element, wanted, by_default) : sl_json_equal(element, wanted))
                return element_index;
    return NOWHERE;
}

static json_t *follow(const json_t *value, const char *step)
{
    const char *member = sl_skip_prefix(step, "f:");
    return member ? sl_json_at(value, member) : json_array_get(value, position(value, step));
}

/* Takes over `child`. */
static void put(json_t *value, const char *step, json_t *child)
{
    const char *member = sl_skip_prefix(step, "f:");
    if (member)
        json_object_set_new(value, member, child);
    else if (position(value, step) != NOWHERE)
        json_array_set_new(value, position(value, step), child);
    else
        json_array_append_new(value, child);
}

json_t *sl_field_set_within(const json_t *set, const json_t *value)
{
    json_t *part = json_object();
    EACH_STEP(step, below, set)
    {
        const json_t *child = follow(value, step);
        json_auto_t *kept = child ? sl_field_set_within(below, child) : NULL;
        /* An element is a field in its own right. A mapping is only the way to its members. */
        bool is_element = sl_skip_prefix(step, "k:") && json_object_get(below, ".");
        if (kept && is_element)
            json_object_set_new(kept, ".", json_object());
        if (kept && (is_leaf(below) || !is_leaf(kept)))
            json_object_set(part, step, kept);
    }
    return part;
}

static bool find_missing(sl_arena *arena, const json_t *set, const json_t *value, sl_strings *steps)
{
    EACH_STEP(step, below, set)
    {
        if (sl_equal(step, "."))
            continue;
        const json_t *child = follow(value, step);
        *SL_PUSH(arena, *steps) = step;
        if (!child || find_missing(arena, below, child, steps))
            return true;
        steps->count--;
    }
    return false;
}

sl_strings sl_field_set_missing(sl_arena *arena, const json_t *set, const json_t *value)
{
    sl_strings steps = {0};
    find_missing(arena, set, value, &steps);
    return steps;
}

/* Whether the elements that the set names and both lists have come in the same order. */
static bool same_order(sl_arena *arena, const json_t *set, const json_t *a, const json_t *b)
{
    if (json_array_size(a) < 2)
        return true;
    size_t *place_in_b = SL_NEW(arena, size_t, json_array_size(a)); /* counted from 1 */
    EACH_STEP(step, below, set)
    if (position(a, step) != NOWHERE && position(b, step) != NOWHERE)
        place_in_b[position(a, step)] = position(b, step) + 1;

    size_t last = 0;
    for (size_t i = 0; i < json_array_size(a); i++) {
        if (place_in_b[i] && place_in_b[i] < last)
            return false;
        last = SL_MAX(last, place_in_b[i]);
    }
    return true;
}

static bool find_difference(sl_arena *arena, const json_t *set, const json_t *a, const json_t *b,
                            sl_strings *steps)
{
    if (sl_json_equal(a, b))
        return false;
    EACH_STEP(step, below, set)
    {
        const json_t *in_a = follow(a, step), *in_b = follow(b, step);
        *SL_PUSH(arena, *steps) = step;
        bool whole = is_leaf(below) || (sl_skip_prefix(step, "k:") && (!in_a || !in_b));
        if (whole ? !sl_json_equal(in_a, in_b) : find_difference(arena, below, in_a, in_b, steps))
            return true;
        steps->count--;
    }
    return !same_order(arena, set, a, b);
}

sl_strings sl_field_set_difference(sl_arena *arena, const json_t *set, const json_t *a,
                                   const json_t *b)
{
    sl_strings steps = {0};
    find_difference(arena, set, a, b, &steps);
    return steps;
}

bool sl_field_set_has(const json_t *set, sl_strings steps)
{
    SL_EACH (step, steps) {
        set = json_object_get(set, *step);
        if (is_leaf(set))
            break;
    }
    return set;
}

const char *sl_field_set_path(sl_arena *arena, sl_strings steps)
{
    sl_buf path = {0};
    SL_EACH (step, steps) {
        if (sl_skip_prefix(*step, "f:")) {
            sl_buf_printf(&path, "%s%s", path.length ? "." : "", *step + 2);
            continue;
        }
        const char *text = **step && (*step)[1] == ':' ? *step + 2 : *step;
        json_auto_t *keys = sl_json_load(text);
        sl_strings pairs = {0};
        EACH_STEP(key, value, keys)
        *SL_PUSH(arena, pairs) = sl_arena_format(arena, "%s=%s", key, sl_json_plain(arena, value));
        sl_buf_printf(&path, "[%s]", pairs.count ? sl_join(arena, pairs, ",") : text);
    }
    return sl_arena_own(arena, sl_buf_take(&path));
}

void sl_field_set_overwrite(const json_t *set, const json_t *from, json_t *to)
{
    EACH_STEP(step, below, set)
    {
        json_t *source = follow(from, step), *target = follow(to, step);
        if (source && target && is_leaf(below))
            put(to, step, json_deep_copy(source));
        else if (source && target)
            sl_field_set_overwrite(below, source, target);
    }
}

void sl_field_set_fill(const json_t *set, const json_t *from, json_t *to)
{
    EACH_STEP(step, below, set)
    {
        json_t *source = follow(from, step), *target = follow(to, step);
        if (!source)
            continue;
        if (target) {
            sl_field_set_fill(below, source, target);
        } else if (is_leaf(below) || (sl_skip_prefix(step, "k:") && json_object_get(below, "."))) {
            put(to, step, json_deep_copy(source));
        } else if (sl_skip_prefix(step, "f:")) {
            json_auto_t *made = json_is_array(source) ? json_array() : json_object();
            sl_field_set_fill(below, source, made);
            sl_json_set(to, step + 2, made);
        }
    }
}

void sl_field_set_remove(const json_t *set, json_t *value)
{
    EACH_STEP(step, below, set)
    {
        const char *member = sl_skip_prefix(step, "f:");
        json_t *child = member ? json_object_get(value, member) : NULL;
        sl_field_set_remove(child ? below : NULL, child);
        if (child && (is_leaf(below) || json_object_size(child) == 0))
            json_object_del(value, member);
    }
}
