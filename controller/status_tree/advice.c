#include "status_tree/advice.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "domain/rolled_back.h"
#include "status_tree/traffic_text.h"

void sl_advise(sl_pass *pass, json_t *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *line = sl_arena_vformat(pass->arena, format, args);
    va_end(args);
    const char *next = sl_json_str(node, "next");
    if (!next || !strstr(next, sl_or(strstr(line, ": sluice "), line)))
        sl_json_set_str(node, "next", next ? sl_sprintf(pass, "%s\n%s", next, line) : line);
}

static const char *target_of(sl_pass *pass, const char *kind, const char *name,
                             const char *namespace)
{
    return sl_sprintf(pass, "%s/%s -n %s", sl_lower(sl_arena_strdup(pass->arena, sl_or(kind, ""))),
                      sl_or(name, ""), sl_or(namespace, ""));
}

static const char *target_of_object(sl_pass *pass, const json_t *object)
{
    return target_of(pass, sl_json_str(object, "kind"), sl_name(object), sl_namespace(object));
}

void sl_advise_command(sl_pass *pass, json_t *node, const char *purpose, const char *verb,
                       const json_t *object)
{
    sl_advise(pass, node, "To %s: sluice %s %s", purpose, verb, target_of_object(pass, object));
}

void sl_advise_to_correct(sl_pass *pass, json_t *node)
{
    sl_advise(pass, node, "Correct what the message names. Sluice then goes on by itself.");
}

void sl_advise_to_roll_back(sl_pass *pass, json_t *node, const json_t *object,
                            const json_t *history)
{
    /* The same choice as in cli/rollback_target.c, but without trying the release. */
    bool is_application = sl_equal(sl_json_str(object, "kind"), sl_kind_application.name);
    bool has_target = !history;
    SL_JSON_EACH (release, history) {
        const char *outcome = sl_json_str(release, "outcome");
        if (release_index == 0 || !sl_json_bool(release, "kept"))
            continue;
        has_target =
            sl_equal(outcome, "succeeded") || (is_application && sl_equal(outcome, "unknown"));
        if (has_target || sl_equal(outcome, is_application ? "superseded" : "unknown"))
            break;
    }
    if (has_target)
        sl_advise_command(pass, node, "take it back", "rollback", object);
    else
        sl_advise_command(pass, node, "choose a release to go back to", "history", object);
}

void sl_advise_on_stuck_rollback(sl_pass *pass, json_t *node, const json_t *object)
{
    sl_advise_command(pass, node, "choose another release", "history", object);
    if (sl_rolled_back_message(object))
        sl_advise_command(pass, node, "give the rollback up, and release the spec", "retry",
                          object);
}

void sl_advise_on_promotion(sl_pass *pass, json_t *node, const json_t *object)
{
    const json_t *due = sl_json_at(node, "promotion");
    if (!due || sl_json_at(node, "next") || !sl_equal(sl_json_str(node, "phase"), "Paused"))
        return;
    const char *flags =
        sl_json_at(due, "wave")   ? sl_sprintf(pass, "--wave %" PRId64 " --gate %" PRId64,
                                               sl_json_int(due, "wave"), sl_json_int(due, "gate"))
        : sl_json_at(due, "step") ? sl_sprintf(pass, "--step %" PRId64, sl_json_int(due, "step"))
                                  : "--resume";
    sl_advise(pass, node, "To go on now: sluice promote %s %s", target_of_object(pass, object),
              flags);
}

/* ---- What a message tells of. */

/* The Rollout that the message names, or else the node itself if it has steps or gates. */
static const char *owner_of_plugin(sl_pass *pass, const json_t *node, const char *message)
{
    const char *namespace = sl_after(message, "Rollout ");
    size_t length = namespace ? strspn(namespace, SL_NAME_CHARACTERS) : 0;
    if (length && namespace[length] == '/') {
        const char *name = namespace + length + 1;
        return target_of(pass, "Rollout",
                         sl_arena_strndup(pass->arena, name, strspn(name, SL_NAME_CHARACTERS)),
                         sl_arena_strndup(pass->arena, namespace, length));
    }
    const char *kind = sl_json_str(node, "kind");
    return sl_one_of(kind, SL_STRINGS("Rollout", "ApplicationSet")) && sl_json_at(node, "namespace")
               ? target_of(pass, kind, sl_json_str(node, "name"), sl_json_str(node, "namespace"))
               : NULL;
}

static const struct {
    const char *words, *advice;
} known_troubles[] = {
    {"cannot reach the API server",
     "Bring the cluster back, or correct its Secret. Sluice then goes on by itself."},
    {"cannot read the cluster",
     "Bring the cluster back, or correct its Secret. Sluice then goes on by itself."},
    {"the deny window \"", "Wait for the window to end, or edit syncWindows in that AppProject."},
    {"the allow window \"", "Wait for the window to open, or edit syncWindows in that AppProject."},
    {"InvalidSpec", "Correct the spec. To check it first: sluice lint FILE"},
    {"the release is held by ", "Correct that config, or the plugin's entry in the ConfigMap."},
};

static bool advise_on(sl_pass *pass, json_t *node, const char *message, const char *cluster)
{
    const char *where = cluster ? sl_sprintf(pass, ", in the cluster %s", cluster) : "";
    const char *command = sl_cause_command(pass->arena, message);
    if (command) {
        sl_advise(pass, node, "To see more%s: %s", where, command);
        return true;
    }
    const char *owner = strstr(message, "): error: ") ? owner_of_plugin(pass, node, message) : NULL;
    if (owner) {
        sl_advise(pass, node, "To see the plugin's output%s: sluice plugin logs %s", where, owner);
        return true;
    }
    if (sl_router_is_at_fault(message) && !strstr(message, "InvalidSpec")) {
        sl_advise(pass, node, "Correct what the router names. Sluice then goes on by itself.");
        return true;
    }
    for (size_t i = 0; i < SL_COUNT(known_troubles); i++)
        if (strstr(message, known_troubles[i].words)) {
            sl_advise(pass, node, "%s", known_troubles[i].advice);
            return true;
        }
    return false;
}

bool sl_advise_on_message(sl_pass *pass, json_t *node, const char *cluster)
{
    const char *message = sl_or(sl_json_str(node, "message"), "");
    if (sl_equal(message, SL_UNSEEN_CHANGE))
        sl_advise(pass, node,
                  "If this lasts, check that a controller runs and manages the object.");
    /* The pods that a release failed with are gone once it has been undone. */
    const char *phase = sl_json_str(node, "phase");
    if (sl_equal(phase, "RollingBack"))
        message = sl_or(strstr(message, "rolling back "), "");
    bool undone = sl_equal(phase, "RolledBack") || strstr(message, SL_ABORTED_UPDATE);
    if (undone || !advise_on(pass, node, message, cluster))
        return false;
    if (sl_one_of(sl_json_str(node, "tone"), SL_STRINGS("busy", "idle")))
        sl_json_set_str(node, "tone", "held");
    return true;
}
