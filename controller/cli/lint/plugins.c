/* The plugins that objects name, and the lists that those must be in.
 */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "domain/plugin_config.h"
#include "plugin/config.h"

/* Findings about plugins are made after the object's own check is over. */
static const lint_subject *keep_place(const lint_subject *subject)
{
    sl_arena *arena = subject->linter->arena;
    lint_subject *place = SL_NEW(arena, lint_subject, 1);
    json_t *object = sl_arena_pack(
        arena, "{s:s*, s:{s:s*, s:s*}}", "kind", sl_json_str(subject->object, "kind"), "metadata",
        "name", sl_name(subject->object), "namespace", sl_namespace(subject->object));
    *place = (lint_subject){subject->linter,
                            arena,
                            object,
                            .file = sl_arena_strdup(arena, subject->file),
                            .prefix = sl_arena_strdup(arena, subject->prefix),
                            .lines = sl_arena_json(arena, json_incref(subject->lines))};
    return place;
}

void lint_note_plugin(lint_subject *subject, lint_plugin_use use, const sl_field *name,
                      const sl_field *config, json_t *config_value)
{
    linter *l = subject->linter;
    if (sl_empty(use.name) || strstr(use.name, "{{"))
        return;
    use.place = keep_place(subject);
    use.name = sl_arena_strdup(l->arena, use.name);
    use.path = sl_arena_strdup(l->arena, sl_field_path(name));
    use.config_path = sl_arena_strdup(l->arena, sl_field_path(config));
    json_t *request = sl_validate_request(subject->arena, subject->object, use.kind->service,
                                          use.name, config_value);
    use.method = "Validate";
    use.request = sl_arena_json(l->arena, json_incref(request));
    *SL_PUSH(l->arena, l->plugin_uses) = use;
}

void lint_plugin_lists(lint_subject *subject)
{
    linter *l = subject->linter;
    sl_plugin_config config = {0};
    sl_error err;
    if (sl_plugin_config_update(&config, sl_json_at(subject->object, "data"), &err) < 0)
        lint_fault(subject, "data.%s", err.text);
    sl_plugin_specs entries = sl_plugin_config_entries(&config, subject->arena);
    SL_EACH (entry, entries) {
        const char *name = sl_arena_strdup(l->arena, entry->name);
        *SL_PUSH(l->arena, l->plugins[entry->kind->id]) = name;
        if (entry->source != SL_PLUGIN_BUNDLED || entry->disabled)
            *SL_PUSH(l->arena, l->replaced[entry->kind->id]) = name;
    }
    /* A file without any list may be a patch that sets other keys. */
    SL_EACH_PLUGIN_KIND (kind)
        l->knows_all_plugins |= subject->file &&
                                sl_equal(sl_name(subject->object), l->config_map) &&
                                sl_json_at(subject->object, "data", kind->config_key);
    sl_plugin_config_done(&config);
}

/* Whether one letter that is added, dropped, changed or swapped with the next makes them equal. */
static bool is_one_typo_from(const char *a, const char *b)
{
    for (; *a && *a == *b; a++, b++)
        ;
    bool both = *a && *b;
    return (*a && sl_equal(a + 1, b)) || (*b && sl_equal(a, b + 1)) ||
           (both && sl_equal(a + 1, b + 1)) ||
           (both && a[0] == b[1] && a[1] == b[0] && sl_equal(a + 2, b + 2));
}

static const char *meant_by(const linter *l, const lint_plugin_use *use)
{
    for (const char *const *name = use->kind->bundled; *name; name++)
        if (is_one_typo_from(use->name, *name))
            return *name;
    SL_EACH (name, l->plugins[use->kind->id])
        if (is_one_typo_from(use->name, *name))
            return *name;
    return NULL;
}

static void add(linter *l, bool fault, const lint_plugin_use *use, const char *finding)
{
    lint_add(l, fault, lint_where(use->place, finding), finding);
}

/* Without the controller's ConfigMap, the plugin may be in a list that lint has not been given. */
static void check_name(linter *l, const lint_plugin_use *use)
{
    if (sl_one_of(use->name, use->kind->bundled) ||
        sl_contains(l->plugins[use->kind->id], use->name) ||
        (sl_json_at(l->programs, use->name) && !l->knows_all_plugins))
        return;
    const char *meant = meant_by(l, use);
    /* People do call a plugin of their own "webhook2". */
    bool misspelt = meant && !sl_skip_prefix(use->name, meant);
    if (l->knows_all_plugins || meant || use->may_be_builtin)
        add(l, l->knows_all_plugins || misspelt, use,
            sl_arena_format(l->arena, "%s: %s; it needs a plugin named %s in %s%s", use->path,
                            use->may_be_builtin    ? "is not one of the built-in providers"
                            : l->knows_all_plugins ? "is not configured"
                                                   : "is not bundled",
                            use->name, use->kind->config_key,
                            meant ? sl_arena_format(l->arena, " (did you mean %s?)", meant) : ""));
}

int lint_plugin_uses(linter *l, sl_error *err)
{
    SL_EACH (use, l->plugin_uses)
        use->to_ask = sl_json_at(l->programs, use->name) ||
                      (sl_one_of(use->name, use->kind->bundled) &&
                       !sl_contains(l->replaced[use->kind->id], use->name));
    int r = lint_ask_plugins(l, err);

    SL_EACH (use, l->plugin_uses) {
        check_name(l, use);
        use->problems = sl_validate_problems(l->arena, use->request, use->reply, use->config_path);
        SL_EACH (problem, use->problems)
            add(l, true, use, *problem);
        if (use->failure)
            add(l, sl_json_at(l->programs, use->name), use,
                sl_arena_format(l->arena, "%s: not checked, as plugin %s gave no answer: %s",
                                use->config_path, use->name, use->failure));
    }
    return r;
}
