/* The mutator of the targets whose input is one YAML or JSON mapping. Changed bytes seldom get past
 * the parser, so most changes are made to one value. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/yaml.h"
#include "fuzz.h"

#define ODD_VALUES                                                                                 \
    "[null, true, 0, -1, 1.5, 1e300, 2147483648, 9223372036854775807, -9223372036854775808, \"\"," \
    " \"0%\", \"9223372036854775807%\", \"2562047h\", \"{{a}}\", \"\\u0000\", [], [null], {}, "    \
    "[{}]]"

typedef struct slot {
    json_t *parent, *value;
    const char *key; /* NULL in a list */
    size_t index;
} slot;

typedef SL_LIST(slot) slots;

static void collect(sl_arena *arena, json_t *parent, slots *all)
{
    const char *key;
    json_t *member;
    json_object_foreach (parent, key, member) {
        *SL_PUSH(arena, *all) = (slot){parent, member, key};
        collect(arena, member, all);
    }
    SL_JSON_EACH (element, parent) {
        *SL_PUSH(arena, *all) = (slot){parent, element, .index = element_index};
        collect(arena, element, all);
    }
}

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static json_t *mutated_text(const json_t *value)
{
    char text[256] = "";
    strncpy(text, json_is_string(value) ? json_string_value(value) : "", sizeof text - 1);
    text[LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof text - 1)] = '\0';
    return sl_yaml_plain(text);
}

static void change_one_value(slots all, unsigned *seed)
{
    const slot *at = &all.items[pick(seed, all.count)], *other = &all.items[pick(seed, all.count)];
    json_auto_t *odd = sl_json_load(ODD_VALUES);
    size_t way = pick(seed, 3);
    json_t *value = way == 0 ? json_deep_copy(json_array_get(odd, pick(seed, json_array_size(odd))))
                    : way == 1 ? json_deep_copy(other->value)
                               : mutated_text(at->value);
    if (at->key && !pick(seed, 8)) {
        json_decref(value);
        json_object_del(at->parent, at->key);
    } else if (at->key) {
        json_object_set_new(at->parent, other->key && !pick(seed, 8) ? other->key : at->key, value);
    } else if (pick(seed, 2)) {
        json_array_set_new(at->parent, at->index, value);
    } else {
        json_array_append_new(at->parent, value);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    SL_AUTO_ARENA arena = {0};
    json_t *object = fuzz_mapping(&(fuzz_input){&arena, (const char *)data, size});
    slots all = {0};
    collect(&arena, object, &all);
    if (all.count == 0 || !pick(&seed, 10))
        return LLVMFuzzerMutate(data, size, max_size);

    change_one_value(all, &seed);
    SL_AUTO_FREE char *text = sl_json_dump(object);
    size_t length = strlen(text);
    if (length > max_size)
        return size;
    memcpy(data, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return length;
}
