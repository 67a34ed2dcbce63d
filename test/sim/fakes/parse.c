/* A pass may not change an object that it reads, so here all passes share one tree for each text,
 * and that rule is checked. The build compiles pass/read.c to call sim_parse_shared() instead of
 * sl_json_load_stored(). */
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "fakes/fakes.h"

/* By the address of the text, which the store keeps for as long as it has that version. */
#define SLOTS 251

static struct parsed {
    char *text;
    json_t *tree;
    uint64_t fingerprint;
} recent[SLOTS];

/* Of the addresses of all its values. It changes when one is added, removed or replaced, unless the
 * new one has the very memory that the old one had: a setter makes the new one first. */
static uint64_t fingerprint_of(json_t *value)
{
    uint64_t sum = (uintptr_t)value;
    const char *key;
    json_t *member;
    if (json_is_object(value))
        json_object_foreach (value, key, member)
            sum = sum * 31 + fingerprint_of(member);
    if (json_is_array(value))
        SL_JSON_EACH (element, value)
            sum = sum * 31 + fingerprint_of(element);
    return sum;
}

static void forget(world *w, struct parsed *slot)
{
    SL_AUTO_FREE char *text = SL_TAKE(slot->text);
    json_auto_t *tree = SL_TAKE(slot->tree);
    if (text && fingerprint_of(tree) != slot->fingerprint)
        sim_fail(w, "a pass has changed an object that it read, from %s to %s", text,
                 sl_arena_own(&w->arena, sl_json_dump(tree)));
}

json_t *sim_parse_shared(const char *text)
{
    struct parsed *slot = &recent[(uintptr_t)text % SLOTS];
    if (!slot->text || strcmp(slot->text, text) != 0) {
        forget(sim_present_world(), slot);
        json_t *tree = sl_json_load_stored(text);
        *slot = (struct parsed){sl_strdup(text), tree, fingerprint_of(tree)};
    }
    return json_incref(slot->tree);
}

void sim_parse_forget_all(world *w)
{
    for (size_t i = 0; i < SLOTS; i++)
        forget(w, &recent[i]);
}
