#include "lang/edits.h"

#include <stdlib.h>

#include "base/text.h"

#define UNPAIRED SIZE_MAX
/* Elements that differ are compared each with each, and whoever may edit an object chooses how
 * many. */
#define MAX_STEPS 2000000

typedef struct merger {
    sl_arena *arena;
    size_t steps;
} merger;

/* Counts a step. Once this is false, the result is not used. */
static bool may_go_on(merger *m)
{
    return ++m->steps <= MAX_STEPS;
}

/* ---- Pairing the elements of two lists. */

static size_t count_strings(merger *m, json_t *value)
{
    if (!may_go_on(m))
        return 0;
    size_t count = json_is_string(value);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        count += count_strings(m, member);
    SL_JSON_EACH (element, value)
        count += count_strings(m, element);
    return count;
}

/* How many strings of `a` are at the same place in `b`, whatever the order of their lists. */
static size_t shared_strings(merger *m, json_t *a, json_t *b)
{
    if (!may_go_on(m))
        return 0;
    size_t count = json_is_string(a) && json_equal(a, b);
    const char *key;
    json_t *member;
    json_object_foreach (a, key, member)
        count += shared_strings(m, member, json_object_get(b, key));
    SL_JSON_EACH (element, a) {
        size_t best = 0;
        SL_JSON_EACH (other, m->steps <= MAX_STEPS ? b : NULL) {
            size_t shared = shared_strings(m, element, other);
            best = SL_MAX(best, shared);
        }
        count += best;
    }
    return count;
}

/* 0 if the two cannot be versions of one element; otherwise higher the more alike they are. */
static double likeness(merger *m, json_t *a, json_t *b)
{
    const char *a_name = sl_json_str(a, "name"), *b_name = sl_json_str(b, "name");
    if (a_name && b_name && !sl_equal(a_name, b_name))
        return 0;
    size_t shared = shared_strings(m, a, b), in_a = count_strings(m, a), in_b = count_strings(m, b);
    if (!shared || (!(a_name && b_name) && 2 * shared < SL_MIN(in_a, in_b)))
        return 0;
    return (double)shared / (double)SL_MAX(in_a, in_b);
}

typedef struct pairing {
    size_t *in_b, *in_a; /* by position in the other list; UNPAIRED if it has no partner */
} pairing;

typedef struct candidate {
    size_t a, b;
    double likeness;
} candidate;

static int most_alike_first(const void *left, const void *right)
{
    const candidate *x = left, *y = right;
    if (x->likeness != y->likeness)
        return x->likeness < y->likeness ? 1 : -1;
    return x->a != y->a ? (x->a > y->a) - (x->a < y->a) : (x->b > y->b) - (x->b < y->b);
}

static size_t *unpaired(sl_arena *arena, size_t count)
{
    size_t *positions = SL_NEW(arena, size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        positions[i] = UNPAIRED;
    return positions;
}

static void pair_if_free(pairing *pairs, size_t a, size_t b)
{
    if (pairs->in_b[a] == UNPAIRED && pairs->in_a[b] == UNPAIRED) {
        pairs->in_b[a] = b;
        pairs->in_a[b] = a;
    }
}

/* Each search begins after the last find, so lists in the same order cost one step an element. */
static void pair_equal(merger *m, pairing *pairs, json_t *a, json_t *b)
{
    size_t count = json_array_size(b), next = 0;
    SL_JSON_EACH (left, a)
        for (size_t tried = 0; tried < count && may_go_on(m); tried++) {
            size_t j = (next + tried) % count;
            if (pairs->in_a[j] == UNPAIRED && sl_json_equal(left, json_array_get(b, j))) {
                pair_if_free(pairs, left_index, j);
                next = j + 1;
                break;
            }
        }
}

static pairing pair_up(merger *m, json_t *a, json_t *b)
{
    pairing pairs = {unpaired(m->arena, json_array_size(a)),
                     unpaired(m->arena, json_array_size(b))};
    pair_equal(m, &pairs, a, b);

    SL_LIST(candidate) candidates = {0};
    SL_JSON_EACH (left, a)
        for (size_t j = 0;
             pairs.in_b[left_index] == UNPAIRED && j < json_array_size(b) && may_go_on(m); j++) {
            double alike = pairs.in_a[j] == UNPAIRED ? likeness(m, left, json_array_get(b, j)) : 0;
            if (alike > 0)
                *SL_PUSH(m->arena, candidates) = (candidate){left_index, j, alike};
        }
    if (candidates.count > 1)
        qsort(candidates.items, candidates.count, sizeof(candidate), most_alike_first);
    SL_EACH (each, candidates)
        pair_if_free(&pairs, each->a, each->b);
    return pairs;
}

/* ---- Making edits. */

/* An element that is the same on both sides stays only to mark the place of a new one after it. */
static void trim_lists(merger *m, json_t *from, json_t *to)
{
    pairing pairs = pair_up(m, from, to);
    size_t from_count = json_array_size(from), to_count = json_array_size(to);
    bool *idle = SL_NEW(m->arena, bool, from_count + 1);
    for (size_t j = to_count; j-- > 0;) {
        size_t i = pairs.in_a[j];
        if (i == UNPAIRED || (j + 1 < to_count && pairs.in_a[j + 1] == UNPAIRED) ||
            (i + 1 < from_count && pairs.in_b[i + 1] == UNPAIRED))
            continue;
        idle[i] = sl_json_equal(json_array_get(from, i), json_array_get(to, j));
        if (idle[i])
            json_array_remove(to, j);
    }
    for (size_t i = from_count; i-- > 0;)
        if (idle[i])
            json_array_remove(from, i);
}

static void trim(merger *m, json_t *from, json_t *to)
{
    if (json_is_array(from) && json_is_array(to))
        trim_lists(m, from, to);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (from, next, key, value) {
        if (!sl_json_equal(value, json_object_get(to, key))) {
            trim(m, value, json_object_get(to, key));
            continue;
        }
        json_object_del(to, key);
        json_object_del(from, key);
    }
}

json_t *sl_edits_between(sl_arena *arena, json_t *from, json_t *to)
{
    if (sl_json_equal(from, to))
        return NULL;
    json_t *edits = sl_arena_pack(arena, "{s:o?, s:o?}", "from", json_deep_copy(from), "to",
                                  json_deep_copy(to));
    trim(&(merger){arena}, sl_json_at(edits, "from"), sl_json_at(edits, "to"));
    return edits;
}

/* ---- Applying them. Results may share memory with the arguments. */

static json_t *merge(merger *m, json_t *from, json_t *to, json_t *target);

static void merge_member(merger *m, json_t *from, json_t *to, json_t *result, const char *key)
{
    json_t *value = merge(m, json_object_get(from, key), json_object_get(to, key),
                          json_object_get(result, key));
    if (value)
        json_object_set(result, key, value);
    else
        json_object_del(result, key);
}

static json_t *merge_objects(merger *m, json_t *from, json_t *to, json_t *target)
{
    json_t *result = sl_arena_json(m->arena, target ? json_copy(target) : json_object()), *value;
    const char *key;
    json_object_foreach (to, key, value)
        merge_member(m, from, to, result, key);
    json_object_foreach (from, key, value)
        if (!json_object_get(to, key))
            merge_member(m, from, to, result, key);
    return json_object_size(result) || (to && (target || !from)) ? result : NULL;
}

/* Whether `found` is that element, perhaps with defaults added, and not just one like it. */
static bool is_version_of(merger *m, json_t *element, json_t *found)
{
    return sl_json_equal(element, found) ||
           (sl_json_str(element, "name")
                ? sl_equal(sl_json_str(element, "name"), sl_json_str(found, "name"))
                : count_strings(m, element) &&
                      shared_strings(m, element, found) == count_strings(m, element));
}

static size_t position_of(merger *m, const json_t *list, const json_t *element)
{
    SL_JSON_EACH (each, list)
        if (!may_go_on(m) || each == element)
            return each_index;
    return UNPAIRED;
}

static json_t *merge_lists(merger *m, json_t *from, json_t *to, json_t *target)
{
    pairing edited = pair_up(m, from, to), found = pair_up(m, from, target);
    json_t *result = sl_arena_pack(m->arena, "[]"), *strangers = sl_arena_pack(m->arena, "[]");
    json_t **placed = SL_NEW(m->arena, json_t *, json_array_size(to) + 1);
    SL_JSON_EACH (element, target) {
        size_t i = found.in_a[element_index], j = i == UNPAIRED ? UNPAIRED : edited.in_b[i];
        if (j != UNPAIRED) {
            placed[j] = merge(m, json_array_get(from, i), json_array_get(to, j), element);
            json_array_append(result, placed[j]);
        } else if (i == UNPAIRED || !is_version_of(m, json_array_get(from, i), element)) {
            json_array_append(result, element);
            json_array_append(strangers, element);
        }
    }

    size_t next = 0;
    SL_JSON_EACH (element, to) {
        bool is_new = edited.in_a[element_index] == UNPAIRED;
        SL_JSON_EACH (stranger, is_new && m->steps <= MAX_STEPS ? strangers : NULL)
            if (may_go_on(m) && !placed[element_index] && is_version_of(m, element, stranger))
                placed[element_index] = stranger;
        if (m->steps > MAX_STEPS)
            break;
        if (placed[element_index])
            next = position_of(m, result, placed[element_index]) + 1;
        else if (is_new)
            json_array_insert(result, next++, element);
    }
    return json_array_size(result) || (to && (target || !from)) ? result : NULL;
}

static bool all_are(json_type type, json_t *from, json_t *to, json_t *target)
{
    return (!from || json_typeof(from) == type) && (!to || json_typeof(to) == type) &&
           (!target || json_typeof(target) == type);
}

static json_t *merge(merger *m, json_t *from, json_t *to, json_t *target)
{
    if (sl_json_equal(from, to))
        return target;
    if (all_are(JSON_OBJECT, from, to, target))
        return merge_objects(m, from, to, target);
    if (all_are(JSON_ARRAY, from, to, target))
        return merge_lists(m, from, to, target);
    return to;
}

static json_t *merged_copy(sl_arena *arena, json_t *from, json_t *to, const json_t *target)
{
    json_t *copy = sl_arena_json(arena, json_deep_copy(target));
    if (!from || !to)
        return copy;
    merger m = {arena};
    json_t *merged = merge(&m, from, to, copy);
    return m.steps > MAX_STEPS ? copy : sl_arena_json(arena, json_deep_copy(merged));
}

json_t *sl_edits_apply(sl_arena *arena, const json_t *edits, const json_t *target)
{
    return merged_copy(arena, sl_json_at(edits, "from"), sl_json_at(edits, "to"), target);
}

json_t *sl_edits_undo(sl_arena *arena, const json_t *edits, const json_t *target)
{
    return merged_copy(arena, sl_json_at(edits, "to"), sl_json_at(edits, "from"), target);
}
