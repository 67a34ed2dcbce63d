#include "world.h"

#include <stdio.h>
#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/yaml.h"

/* SplitMix64. */
int64_t sim_pick(world *w, int64_t bound)
{
    uint64_t z = w->random += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return bound > 0 ? (int64_t)((z ^ z >> 31) % (uint64_t)bound) : 0;
}

bool sim_chance(world *w, int percent)
{
    return sim_pick(w, 100) < percent;
}

void sim_cancel(world *w, const void *subject)
{
    sim_appointment *items = w->agenda.items;
    for (size_t i = w->agenda.count; i-- > 0;) {
        if (items[i].subject == subject) {
            memmove(&items[i], &items[i + 1], (--w->agenda.count - i) * sizeof *items);
            return;
        }
    }
}

void sim_after(world *w, int64_t ms, sim_action *action, void *subject)
{
    sim_cancel(w, subject);
    if (w->agenda.count == w->agenda_room)
        w->agenda.items =
            sl_arena_grow(&w->arena, w->agenda.items, w->agenda_room++, sizeof(sim_appointment));

    sim_appointment added = {w->now_ms + SL_MAX(ms, 0), action, subject};
    size_t place = w->agenda.count++;
    for (; place > 0 && w->agenda.items[place - 1].due_ms <= added.due_ms; place--)
        w->agenda.items[place] = w->agenda.items[place - 1];
    w->agenda.items[place] = added;
}

bool sim_step(world *w, int64_t limit_ms)
{
    if (w->agenda.count == 0 || w->agenda.items[w->agenda.count - 1].due_ms > limit_ms) {
        w->now_ms = SL_MAX(w->now_ms, limit_ms);
        return false;
    }
    sim_appointment next = w->agenda.items[--w->agenda.count];
    w->now_ms = next.due_ms;
    next.action(next.subject);
    return true;
}

void sim_fail(world *w, const char *format, ...)
{
    if (w->failure)
        return;
    va_list args;
    va_start(args, format);
    w->failure = sl_arena_vformat(&w->arena, format, args);
    va_end(args);
    sim_trace(w, "FAILED: %s", w->failure);
    w->verbose = false;
}

void sim_print(world *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    SL_AUTO_FREE char *text = sl_vformat(format, args);
    va_end(args);
    printf("%9.3f %s\n", (double)(w->now_ms - w->started_ms) / SL_SECOND, text);
}

json_t *sim_yaml(world *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    SL_AUTO_FREE char *text = sl_vformat(format, args);
    va_end(args);
    json_t *value = NULL;
    sl_error err;
    if (sl_yaml_parse(text, strlen(text), &value, &err) < 0)
        sim_fail(w, "%s in %s", err.text, text);
    return sl_arena_json(&w->arena, value);
}

sl_ref sim_ref(const sl_kind *kind, const char *name)
{
    return (sl_ref){NULL, kind, SIM_NAMESPACE, name};
}

json_t *sim_get(world *w, const sl_kind *kind, const char *name)
{
    return sim_api_get(&w->api, sim_ref(kind, name));
}

sl_objects sim_owned(world *w, const json_t *owner, const sl_kind *kind)
{
    sl_objects all = sim_api_list(&w->api, &w->arena, sim_ref(kind, NULL)), owned = {all.items};
    SL_EACH (object, all)
        if (!owner || sl_equal(sl_json_str(sl_controller_of(object->json), "uid"), sl_uid(owner)))
            owned.items[owned.count++] = *object;
    return owned;
}
