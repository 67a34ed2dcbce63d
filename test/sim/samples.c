#include "samples.h"

#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/encode.h"
#include "base/text.h"

/* Notes each path of keys, with the value of a phase or a type. Returns whether any is new. */
static bool note_paths(sl_map *seen, uint64_t path, json_t *value)
{
    char text[20];
    snprintf(text, sizeof text, "%" PRIx64, path);
    bool is_new = !sl_map_put(seen, text, seen);

    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        bool names_state = sl_one_of(key, SL_STRINGS("phase", "status", "type", "operation"));
        const char *state = names_state ? json_string_value(member) : NULL;
        is_new |= note_paths(seen, sl_hash(sl_hash(path, key), sl_or(state, "")), member);
    }
    SL_JSON_EACH (element, value)
        is_new |= note_paths(seen, path, element);
    return is_new;
}

/* A sample leaves out what other objects own, to be small. */
static bool is_around(const json_t *self, const json_t *other)
{
    const char *owner = sl_json_str(sl_controller_of(other), "uid");
    return other != self && (!owner || sl_equal(owner, sl_uid(self))) &&
           !(sl_equal(sl_json_str(other, "kind"), "Rollout") &&
             sl_annotation(other, SL_TRACKING_ANNOTATION) &&
             !sl_equal(sl_name(other), sl_name(self)));
}

void sim_sample(world *w, const sim_change *change)
{
    const char *kind = change->ref.kind->name;
    const char *phase = sl_or(sl_json_str(change->after, "status", "phase"),
                              sl_json_str(change->after, "status", "release", "phase"));
    if (!sl_one_of(kind, SL_STRINGS("Rollout", "Service", "AnalysisRun", "Application",
                                    "ApplicationSet")) ||
        !note_paths(&w->samples->seen, sl_hash(sl_hash(SL_HASH_SEED, kind), sl_or(phase, "")),
                    change->after))
        return;

    json_t *objects = sim_pack(w, "[O]", change->after);
    sl_objects all = sim_api_list(&w->api, &w->arena, (sl_ref){0});
    SL_EACH (object, all)
        if (is_around(change->after, object->json))
            json_array_append(objects, object->json);
    json_t *sample = sim_pack(w, "{s:s, s:I, s:O}", "now", sl_time_format(w->now_ms).text, "luck",
                              (json_int_t)w->samples->seen.count, "objects", objects);
    const char *path = sim_text(w, "%s/%s-%zu", w->samples->folder, kind, w->samples->seen.count);
    if (json_dump_file(sample, path, JSON_COMPACT) < 0)
        sim_fail(w, "cannot write %s", path);
}
