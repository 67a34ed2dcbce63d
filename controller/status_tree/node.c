#include "status_tree/node.h"

#include <inttypes.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/buf.h"
#include "base/text.h"
#include "domain/next_step.h"
#include "domain/rollback.h"
#include "plan/rollout/pods/drain.h"

/* The many words for a phase come down to five, by which a reader picks a colour and a sign. */
static const char *tone_of(const char *phase)
{
    if (sl_one_of(phase, SL_STRINGS("Healthy", "Successful", "Passed", "Done", "Pinned", "Verified",
                                    "Serving")))
        return "good";
    if (sl_one_of(phase,
                  SL_STRINGS("Degraded", "Failed", "Error", "Halted", "RolledBack", "Aborted")))
        return "bad";
    if (sl_one_of(phase, SL_STRINGS("Paused", "Suspended", "Inconclusive", "Unknown", "OutOfSync",
                                    "Missing", "RollingBack")))
        return "held";
    if (sl_one_of(phase, SL_STRINGS("Progressing", "Running", "Gating", "Syncing", "Shifting")))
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

/* Whether the text is at the fraction of a time such as 12:00:00.250Z. */
static bool is_fraction(const char *start, const char *at)
{
    return *at == '.' && at - start >= 6 && at[-3] == ':' && at[-6] == ':' &&
           at[1 + strspn(at + 1, SL_DIGITS)] == 'Z';
}

/* A stored message keeps the words that Argo's clients read. People get plainer ones, no backticks
 * around a command, and whole seconds. */
static const char *plain(sl_pass *pass, const char *message)
{
    static const struct {
        const char *stored, *shown;
    } words[] = {{"CanaryPauseStep", "paused at a canary step"},
                 {"InconclusiveAnalysisRun", "paused by an inconclusive analysis"},
                 {"InconclusiveExperiment", "paused by an inconclusive experiment"},
                 {"BlueGreenPause", "paused before its promotion"},
                 {"RolloutAborted: Rollout aborted update", SL_ABORTED_UPDATE}};
    if (sl_empty(message))
        return NULL;
    for (size_t i = 0; i < SL_COUNT(words); i++)
        if (strstr(message, words[i].stored))
            message =
                sl_arena_own(pass->arena, sl_replace_all(message, words[i].stored, words[i].shown));

    sl_buf out = {0};
    bool quoted = false;
    for (const char *at = message; *at; at++) {
        if (*at == '`' &&
            (quoted || sl_skip_prefix(at, "`sluice ") || sl_skip_prefix(at, "`kubectl ")))
            quoted = !quoted;
        else if (is_fraction(message, at))
            at += strspn(at + 1, SL_DIGITS);
        else
            sl_buf_putc(&out, *at);
    }
    return sl_arena_own(pass->arena, sl_buf_take(&out));
}

json_t *sl_node_add(sl_pass *pass, json_t *parent, sl_node_text text)
{
    json_t *node = sl_keep(pass, json_object());
    sl_json_set_str(node, "kind", text.kind);
    sl_json_set_str(node, "name", text.name);
    sl_node_set_phase(node, sl_or(text.phase, "Pending"));
    sl_json_set_str(node, "detail", text.detail);
    sl_next_step next = {0};
    sl_json_set_str(node, "message",
                    sl_take_next_step(pass->arena, plain(pass, text.message), &next));
    if (next.command)
        sl_json_set_str(node, "next", sl_sprintf(pass, "To %s: %s", next.purpose, next.command));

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

sl_objects sl_owned_if_readable(sl_pass *pass, const sl_object *owner, const sl_kind *kind)
{
    bool readable = !sl_unwatchable(pass, (sl_ref){NULL, kind, owner->ref.namespace});
    return readable ? sl_owned(pass, owner, kind) : (sl_objects){0};
}

const char *sl_first_image(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(sl_pod_template_of(holder), "spec", "containers"), 0), "image");
}

void sl_node_tell_scale_down(sl_pass *pass, json_t *node, const json_t *replica_set)
{
    int64_t at_ms = sl_time_parse(sl_annotation(replica_set, SL_SCALE_DOWN_DEADLINE_ANNOTATION));
    if (!at_ms || !sl_json_int(replica_set, "spec", "replicas"))
        return;
    sl_time_text at = sl_time_format(at_ms - at_ms % SL_SECOND);
    sl_json_set_str(node, "scaleDownAt", at.text);
    int64_t left = sl_annotation_number(replica_set, ROLLOUT_SCALE_DOWN_TO_ANNOTATION);
    const char *then = left ? sl_sprintf(pass, ", and then %" PRId64 " of them", left) : "";
    if (!sl_json_at(node, "message"))
        sl_json_set_str(node, "message",
                        sl_sprintf(pass, "keeps its pods until %s%s", at.text, then));
}

void sl_node_overrule_healthy(sl_pass *pass, json_t *node, const json_t *child)
{
    if (!child || !sl_equal(sl_json_str(node, "phase"), "Healthy"))
        return;
    sl_node_set_phase(node, "Progressing");
    sl_json_set_str(node, "message",
                    sl_sprintf(pass, "%s %s is %s", sl_json_str(child, "kind"),
                               sl_json_str(child, "name"), sl_json_str(child, "phase")));
}

void sl_node_conclude(json_t *node, const char *const *failed_phases)
{
    const char *phase = sl_json_str(node, "phase");
    if (sl_equal(phase, "Healthy"))
        sl_json_set_str(node, "outcome", "succeeded");
    else if (sl_one_of(phase, failed_phases))
        sl_json_set_str(node, "outcome", "failed");
}
