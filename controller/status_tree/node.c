#include "status_tree/node.h"

#include "api/meta.h"
#include "base/text.h"

/* The many words for a phase come down to five, by which a reader picks a colour and a sign. */
static const char *tone_of(const char *phase)
{
    if (sl_one_of(phase, SL_STRINGS("Healthy", "Successful", "Passed", "Done", "Pinned")))
        return "good";
    if (sl_one_of(phase,
                  SL_STRINGS("Degraded", "Failed", "Error", "Halted", "RolledBack", "Aborted")))
        return "bad";
    if (sl_one_of(phase, SL_STRINGS("Paused", "Suspended", "Inconclusive", "Unknown", "OutOfSync",
                                    "Missing", "RollingBack")))
        return "held";
    if (sl_one_of(phase, SL_STRINGS("Progressing", "Running", "Gating", "Syncing")))
        return "busy";
    return "idle";
}

void sl_node_set_phase(json_t *node, const char *phase)
{
    sl_json_set_str(node, "phase", phase);
    sl_json_set_str(node, "tone", tone_of(phase));
}

void sl_node_set_promotion(json_t *node, sl_promotion due)
{
    if (!sl_promotion_exists(&due))
        return;
    json_t *promotion = sl_json_ensure(node, "promotion");
    sl_json_set_bool(promotion, "resume", due.resume);
    sl_json_set_int(promotion, "wave", (int64_t)due.wave);
    sl_json_set_int(promotion, due.wave ? "gate" : "step", (int64_t)due.step);
    sl_json_set_str(promotion, "release", due.release);
}

json_t *sl_node_add(sl_pass *pass, json_t *parent, sl_node_text text)
{
    json_t *node = sl_keep(pass, json_object());
    sl_json_set_str(node, "kind", text.kind);
    sl_json_set_str(node, "name", text.name);
    sl_node_set_phase(node, sl_or(text.phase, "Pending"));
    sl_json_set_str(node, "detail", text.detail);
    sl_json_set_str(node, "message", text.message);

    if (parent && !json_object_get(parent, "children"))
        json_object_set_new(parent, "children", json_array());
    if (parent)
        json_array_append(json_object_get(parent, "children"), node);
    return node;
}

json_t *sl_node_for(sl_pass *pass, json_t *parent, const json_t *object, sl_node_text text)
{
    text.kind = sl_json_str(object, "kind");
    text.name = sl_name(object);
    json_t *node = sl_node_add(pass, parent, text);
    sl_json_set_str(node, "namespace", sl_namespace(object));
    return node;
}
