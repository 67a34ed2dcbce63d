#include "plan/application/role.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"

const char *const app_sync_phase_names[APP_SYNC_PHASES] = {"PreSync",  "Sync",      "PostSync",
                                                           "SyncFail", "PreDelete", "PostDelete"};

/* Helm's other hooks, for tests and rollbacks, have no place in a sync. */
static const struct helm_hook {
    const char *name;
    app_sync_phase phase;
} helm_hooks[] = {
    {"pre-install", APP_PRE_SYNC},   {"pre-upgrade", APP_PRE_SYNC},
    {"post-install", APP_POST_SYNC}, {"post-upgrade", APP_POST_SYNC},
    {"pre-delete", APP_PRE_DELETE},  {"post-delete", APP_POST_DELETE},
};

/* The comma-separated values of Argo CD's annotation, or else of Helm's. */
static sl_strings words_of(sl_arena *arena, const json_t *object, const char *key,
                           const char *helm_key)
{
    const char *helm = helm_key ? sl_annotation(object, helm_key) : NULL;
    return sl_split(arena, sl_or(sl_annotation(object, key), helm), ',');
}

static bool read_hook(const char *word, app_role *role)
{
    for (size_t i = 0; i < SL_COUNT(helm_hooks); i++)
        role->runs_in[helm_hooks[i].phase] |= sl_equal(word, helm_hooks[i].name);
    for (size_t phase = 0; phase < APP_SYNC_PHASES; phase++) {
        if (sl_equal(word, app_sync_phase_names[phase])) {
            role->runs_in[phase] = true;
            return true;
        }
    }
    return sl_equal(word, "Skip");
}

static void read_policies(sl_strings policies, app_role *role)
{
    SL_EACH (policy, policies) {
        role->delete_before_creation |=
            sl_one_of(*policy, SL_STRINGS("BeforeHookCreation", "before-hook-creation"));
        role->delete_on_success |=
            sl_one_of(*policy, SL_STRINGS("HookSucceeded", "hook-succeeded"));
        role->delete_on_failure |= sl_one_of(*policy, SL_STRINGS("HookFailed", "hook-failed"));
    }
}

static int parse_hooks(sl_arena *arena, const json_t *object, app_role *role, sl_error *err)
{
    read_policies(words_of(arena, object, SL_ARGOCD "hook-delete-policy", NULL), role);
    read_policies(words_of(arena, object, "helm.sh/hook-delete-policy", NULL), role);
    role->delete_before_creation |= !role->delete_on_success && !role->delete_on_failure;

    sl_strings hooks = words_of(arena, object, SL_ARGOCD "hook", "helm.sh/hook");
    role->hook = hooks.count > 0 && !sl_equal(hooks.items[0], "crd-install");
    role->runs_in[APP_SYNC] = !role->hook;
    SL_EACH (hook, hooks)
        if (!read_hook(*hook, role) && !sl_empty(sl_annotation(object, SL_ARGOCD "hook")))
            return sl_error_set(err, -EINVAL, SL_ARGOCD "hook: \"%.64s\" is not a hook", *hook);
    return 0;
}

static int parse_options(sl_arena *arena, const json_t *object, app_role *role, sl_error *err)
{
    sl_strings comparing = words_of(arena, object, SL_ARGOCD "compare-options", NULL);
    SL_EACH (option, comparing)
        role->ignore_extraneous |= sl_equal(*option, "IgnoreExtraneous");
    role->ignore_health = sl_equal(sl_annotation(object, SL_ARGOCD "ignore-healthcheck"), "true");
    if (sl_equal(sl_annotation(object, "helm.sh/resource-policy"), "keep"))
        role->options.to_prune = role->options.to_delete = APP_CONSENT_REFUSED;

    int r = 0;
    sl_strings options = words_of(arena, object, SL_ARGOCD "sync-options", NULL);
    SL_EACH (option, options)
        if (!app_sync_option(&role->options, *option))
            r = sl_error_set(err, -EINVAL, SL_ARGOCD "sync-options: \"%.64s\" is not supported",
                             *option);
    return r;
}

static int parse_wave(sl_arena *arena, const json_t *object, app_role *role, sl_error *err)
{
    sl_strings words = words_of(arena, object, SL_ARGOCD "sync-wave", "helm.sh/hook-weight");
    int64_t wave = 0;
    if (words.count > 0 &&
        (!sl_parse_int(words.items[0], &wave) || wave < INT32_MIN || wave > INT32_MAX))
        return sl_error_set(err, -EINVAL, "the sync wave \"%.64s\" is not a whole number",
                            words.items[0]);
    role->wave = wave;
    return 0;
}

int app_role_parse(sl_arena *arena, const json_t *object, app_sync_options options, app_role *ret,
                   sl_error *err)
{
    *ret = (app_role){.options = options};
    int of_hooks = parse_hooks(arena, object, ret, err);
    int of_options = parse_options(arena, object, ret, err);
    int of_wave = parse_wave(arena, object, ret, err);
    return of_hooks < 0 || of_options < 0 || of_wave < 0 ? -EINVAL : 0;
}
