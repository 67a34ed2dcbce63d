/* Finds the objects of routers in a cluster. It only lists and watches. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "cli/session.h"

typedef struct reading {
    linter *linter;
    linter before; /* what each pass starts from, since a pass may be repeated */
} reading;

/* Discovery would take a right beyond list and watch. */
static const char *plural_of(sl_arena *arena, const char *kind)
{
    char *word = sl_lower(sl_arena_strdup(arena, kind));
    size_t length = strlen(word);
    if (length > 1 && word[length - 1] == 'y' && !strchr("aeiou", word[length - 2]))
        return sl_arena_format(arena, "%.*sies", (int)length - 1, word);
    return sl_arena_format(arena, "%s%s", word, sl_ends_with(word, "s") ? "es" : "s");
}

/* Returns why none of the reference's API versions can be read, or NULL. */
static const char *read_kind(linter *l, sl_pass *pass, const json_t *ref, const char *namespace,
                             json_t *seen)
{
    const char *name = sl_or(sl_json_str(ref, "kind"), ""), *first_problem = NULL;
    SL_JSON_EACH (version, sl_json_at(ref, "api_versions")) {
        const sl_kind kind = {json_string_value(version), name, plural_of(pass->arena, name),
                              .namespaced = true};
        sl_ref all = {NULL, sl_kind_copy(pass->arena, &kind), namespace};
        const char *problem = sl_unwatchable(pass, all);
        if (problem && !sl_is_denied(pass, all)) {
            first_problem = sl_or(first_problem, problem);
            continue;
        }
        const char *key = sl_sprintf(pass, "%s %s %s", kind.api_version, name, namespace);
        sl_objects objects =
            problem || json_object_get(seen, key) ? (sl_objects){0} : sl_list(pass, all);
        sl_json_set_bool(seen, key, true);
        SL_EACH (object, objects) {
            json_t *json = sl_arena_json(l->arena, json_deep_copy(object->json));
            sl_json_set_str(json, "apiVersion", kind.api_version);
            sl_json_set_str(json, "kind", name);
            *SL_PUSH(l->arena, l->routing_objects) = (lint_routing_object){json};
        }
        return problem;
    }
    return first_problem;
}

static int read_routing_objects(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    reading *self = userdata;
    linter *l = self->linter;
    *l = self->before;
    json_t *seen = sl_pack(pass, "{}");
    SL_EACH (use, l->plugin_uses)
        SL_JSON_EACH (ref, use->to_ask ? sl_json_at(use->routing->description, "objects") : NULL) {
            const char *namespace = lint_routing_namespace(use->routing, ref);
            if (!sl_empty(namespace))
                sl_json_set_str(ref, LINT_UNREADABLE, read_kind(l, pass, ref, namespace, seen));
        }
    return 0;
}

int lint_read_routing_objects(linter *l, const sl_args *args, sl_error *err)
{
    bool any = false;
    SL_EACH (use, l->plugin_uses)
        any |= use->to_ask;
    if (!any)
        return 0;
    SL_AUTO_SESSION *session = NULL;
    reading self = {l, *l};
    int r = sl_session_open(args, &session, err);
    return r < 0 ? r : sl_session_run(session, (sl_ref){0}, read_routing_objects, &self, err);
}
