/* The mutator of targets/planners.c. It changes JSON values rather than bytes, so every input still
 * parses: mostly in statuses and annotations, and also in JSON that a string holds.
 *
 * It needs no dictionary of field names. The linker's --wrap shows it each key that the planners
 * look for and do not find, and it adds those. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"

/* ---- Keys that were missed. Objects of one sort are told by their first key. */

#define SORTS 251
#define KEYS_PER_SORT 31

typedef char key_text[64];
static key_text missed[SORTS][KEYS_PER_SORT];

json_t *__real_json_object_get(const json_t *object, const char *key);
json_t *__wrap_json_object_get(const json_t *object, const char *key);

static key_text *missed_in(const json_t *object)
{
    const char *first = json_object_iter_key(json_object_iter((json_t *)object));
    return missed[sl_hash(SL_HASH_SEED, sl_or(first, "")) % SORTS];
}

json_t *__wrap_json_object_get(const json_t *object, const char *key)
{
    json_t *found = __real_json_object_get(object, key);
    if (!found && key && json_is_object(object) && strlen(key) < sizeof(key_text))
        memcpy(missed_in(object)[sl_hash(SL_HASH_SEED, key) % KEYS_PER_SORT], key, strlen(key) + 1);
    return found;
}

/* ---- Values. */

/* Where a value is: under a key, or with a NULL key at an index. */
typedef struct place {
    json_t *parent;
    const char *key;
    size_t index;
    json_t *value;
} place;

typedef SL_LIST(place) places;

typedef struct mutator {
    sl_arena arena;
    uint64_t random;
    places all; /* of the whole input */
} mutator;

#define PICK(m, bound) fuzz_pick(&(m)->random, bound)
#define ANY(m, array) ((array)[PICK(m, SL_COUNT(array))])

static void collect(mutator *m, place at, places *found)
{
    *SL_PUSH(&m->arena, *found) = at;
    sl_arena_json(&m->arena, json_incref(at.value));
    const char *key;
    json_t *member;
    json_object_foreach (at.value, key, member)
        collect(m, (place){at.value, sl_arena_strdup(&m->arena, key), .value = member}, found);
    SL_JSON_EACH (element, at.value)
        collect(m, (place){at.value, .index = element_index, element}, found);
}

/* Takes `value` over. */
static void put(place at, json_t *value)
{
    if (at.key)
        json_object_set_new(at.parent, at.key, value);
    else
        json_array_set_new(at.parent, at.index, value);
}

static json_int_t any_integer(mutator *m)
{
    static const json_int_t integers[] = {0,         1,         2,         3,         -1,       100,
                                          INT32_MAX, INT32_MIN, INT64_MAX, INT64_MAX, INT64_MIN};
    return ANY(m, integers);
}

static json_t *any_value(mutator *m)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "true",
                                         "false",
                                         "{}",
                                         "{}",
                                         "[]",
                                         "[{}]",
                                         "[null]",
                                         "[\"\"]",
                                         "8.9e18",
                                         "\"\"",
                                         "\"true\"",
                                         "\"{}\"",
                                         "\"-1\"",
                                         "\"9223372036854775807\"",
                                         "\"-9223372036854775808\"",
                                         "\"2562047h\"",
                                         "\"0001-01-01T00:00:00Z\"",
                                         "\"2026-01-05T12:00:00Z\"",
                                         "\"9999-12-31T23:59:59Z\""};
    return PICK(m, 4) ? sl_json_load(ANY(m, values)) : json_integer(any_integer(m));
}

/* A copy of a value from elsewhere in the input, under the same key if there is one. */
static json_t *borrowed_value(mutator *m, const char *key)
{
    const place *from = NULL;
    size_t tries = PICK(m, 2) ? m->all.count : 1;
    do
        from = &m->all.items[PICK(m, m->all.count)];
    while (--tries > 0 && !sl_equal(from->key, key));
    return json_deep_copy(from->value);
}

static void mutate_below(mutator *m, place root);

/* libFuzzer's own mutations bring in the words that the planners have compared a string with. */
static json_t *mutated_string(mutator *m, const char *text)
{
    json_auto_t *inner = json_pack("[o*]", strspn(text, "{[") ? sl_json_load(text) : NULL);
    if (json_array_size(inner) > 0 && PICK(m, 8)) {
        mutate_below(m, (place){inner, .value = json_array_get(inner, 0)});
        return json_string(sl_arena_own(&m->arena, sl_json_dump(json_array_get(inner, 0))));
    }
    char bytes[256] = "";
    size_t length = PICK(m, 2) ? strnlen(text, sizeof bytes - 1) : 0;
    memcpy(bytes, text, length);
    bytes[LLVMFuzzerMutate((uint8_t *)bytes, length, sizeof bytes - 1)] = '\0';
    return sl_json_text(bytes);
}

static void add_missed_key(mutator *m, json_t *object)
{
    const char *key = "";
    for (int tries = 0; tries < KEYS_PER_SORT && !*key; tries++)
        key = missed_in(object)[PICK(m, KEYS_PER_SORT)];
    key = sl_arena_strdup(&m->arena, key);
    json_object_set_new(object, key, PICK(m, 3) ? any_value(m) : borrowed_value(m, key));
}

/* A change that suits the value's type. */
static void vary(mutator *m, place at)
{
    if (json_is_object(at.value))
        add_missed_key(m, at.value);
    else if (json_is_array(at.value))
        json_array_append_new(at.value, json_deep_copy(json_array_get(at.value, 0)));
    else if (json_is_string(at.value))
        put(at, mutated_string(m, json_string_value(at.value)));
    else if (json_is_boolean(at.value))
        put(at, json_boolean(json_is_false(at.value)));
    else
        put(at, json_integer(any_integer(m)));
}

/* An overflow may take several counters at once. */
static void set_every_number(mutator *m, places below)
{
    json_int_t number = any_integer(m);
    SL_EACH (at, below) {
        int64_t old = 0;
        if (json_is_integer(at->value))
            put(*at, json_integer(number));
        else if (sl_parse_int(json_string_value(at->value), &old))
            put(*at, json_sprintf("%" JSON_INTEGER_FORMAT, number));
    }
}

static void mutate_below(mutator *m, place root)
{
    places below = {0};
    collect(m, root, &below);
    place at = PICK(m, 8) ? below.items[PICK(m, below.count)] : root;
    size_t choice = PICK(m, 20);
    if (choice < 1)
        set_every_number(m, below);
    else if (choice < 4 && at.key)
        json_object_del(at.parent, at.key);
    else if (choice < 4)
        json_array_remove(at.parent, at.index);
    else if (choice < 7)
        put(at, any_value(m));
    else if (choice < 10)
        put(at, borrowed_value(m, at.key));
    else
        vary(m, at);
}

/* ---- Inputs. */

/* A status can outlive the spec that it was written for, so specs change too. An Application's
 * `operation` and a ControllerRevision's `data` are stored state, as a status is. */
static void mutate_object(mutator *m, json_t *object)
{
    static const char *const parts[] = {"status",    "status",      "status",      "status",
                                        "status",    "annotations", "annotations", "labels",
                                        "operation", "data",        "spec"};
    const char *part = ANY(m, parts);
    bool in_metadata = sl_one_of(part, SL_STRINGS("annotations", "labels"));
    json_t *parent = in_metadata ? sl_json_ensure(object, "metadata") : object;
    if (!in_metadata && !sl_json_at(object, part))
        part = "status";
    mutate_below(m, (place){parent, part, .value = sl_json_ensure(parent, part)});
    if (PICK(m, 50) == 0)
        sl_json_set_str(sl_json_ensure(object, "metadata"), "deletionTimestamp",
                        "2026-01-05T12:00:00Z");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    json_auto_t *input = NULL;
    sl_json_parse((const char *)data, size, &input, NULL);
    json_t *objects = sl_json_at(input, "objects");
    mutator m = {.random = seed};
    size_t index = PICK(&m, 3) ? 0 : PICK(&m, json_array_size(objects));
    json_t *object = json_array_get(objects, index);
    if (!json_is_object(object))
        return size;

    collect(&m, (place){input, "objects", .value = objects}, &m.all);
    /* An input takes milliseconds, so each tries several changes. */
    for (size_t changes = (size_t)1 << PICK(&m, 4); changes > 0; changes--)
        mutate_object(&m, object);
    if (index > 0 && PICK(&m, 10) == 0)
        json_array_remove(objects, index);
    if (PICK(&m, 3) == 0)
        sl_json_set_int(input, "luck", seed);
    sl_arena_done(&m.arena);

    SL_AUTO_FREE char *text = sl_json_dump(input);
    size_t length = strlen(text);
    if (length >= max_size)
        return size;
    memcpy(data, text, length + 1);
    return length;
}
