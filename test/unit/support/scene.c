#include "support/scene.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"

scene scene_new(void)
{
    static const char *home[] = {SCENE_NAMESPACE};
    return (scene){.now_ms = sl_time_parse("2026-01-05T12:00:00Z"),
                   .settings = {.home_namespace = SCENE_NAMESPACE,
                                .config_map = "sluice-config",
                                .application_namespaces = {home, 1},
                                .chart_interval_ms = SL_MINUTE}};
}

static void release_memo(void *memo)
{
    sl_memo_done(memo);
}

void scene_restart(scene *s)
{
    s->restarted_ms = s->now_ms;
    sl_map_done(&s->answers, NULL);
    sl_map_done(&s->memos, release_memo);
    scene_refuse_write(s, (sl_ref){0}, NULL);
}

void scene_refuse_write(scene *s, sl_ref ref, const char *refusal)
{
    char *copy = sl_arena_strdup(&s->arena, refusal);
    if (copy)
        sl_map_put(&s->refusals.by_object, sl_ref_text(&s->arena, ref), copy);
    else
        sl_map_done(&s->refusals.by_object, NULL);
    if (!copy || !s->refusals.first)
        s->refusals.first = copy;
}

void scene_done(scene *s)
{
    sl_pass_done(&s->pass);
    scene_restart(s);
    sl_store_done(&s->store);
    sl_arena_done(&s->arena);
}

void scene_put(scene *s, const char *cluster, const sl_kind *kind, json_t *object)
{
    json_auto_t *defaults =
        json_pack("{s:s*, s:s+, s:i, s:s}", "namespace", kind->namespaced ? SCENE_NAMESPACE : NULL,
                  "uid", "uid-", sl_name(object), "generation", 1, "creationTimestamp",
                  sl_time_format(s->now_ms / SL_SECOND * SL_SECOND).text);
    json_t *metadata = sl_json_ensure(object, "metadata");
    json_object_update_missing(metadata, defaults);
    json_object_set_new(metadata, "resourceVersion", json_sprintf("%" PRIu64, ++s->version));
    sl_table_put(sl_store_table(&s->store, (sl_ref){cluster, kind, sl_namespace(object)}), object);
}

void scene_add(scene *s, const sl_kind *kind, const char *yaml_text)
{
    scene_put(s, NULL, kind, sl_arena_json(&s->arena, yaml(yaml_text)));
}

static json_t *load(scene *s, sl_ref ref)
{
    const sl_entry *entry = sl_table_get(sl_store_table(&s->store, ref), ref.namespace, ref.name);
    return entry ? sl_arena_json(&s->arena, sl_json_load(entry->text)) : NULL;
}

json_t *scene_get(scene *s, const sl_kind *kind, const char *name)
{
    return load(s, (sl_ref){NULL, kind, SCENE_NAMESPACE, name});
}

static void update(scene *s, sl_ref ref, const json_t *before, json_t *after)
{
    if (before && !sl_json_equal(sl_json_at(before, "spec"), sl_json_at(after, "spec")))
        sl_json_set_int(sl_json_ensure(after, "metadata"), "generation", sl_generation(before) + 1);
    scene_put(s, ref.cluster, ref.kind, sl_arena_json(&s->arena, after));
}

void scene_edit(scene *s, const sl_kind *kind, const char *name, const char *yaml_text)
{
    json_auto_t *patch = yaml(yaml_text);
    const json_t *before = scene_get(s, kind, name);
    assert_non_null(before);
    update(s, (sl_ref){.kind = kind}, before, sl_json_merge(before, patch));
}

static bool is_validate(const sl_async_call *call)
{
    return call->target == SL_CALL_PLUGIN && sl_ends_with(call->plugin_call.method, "/Validate");
}

static const sl_answer *answer_to(const sl_async_call *call, void *userdata)
{
    static const sl_answer valid = {.body_text = "{}"};
    const scene *s = userdata;
    return is_validate(call) && !s->validates ? &valid : sl_map_get(&s->answers, call->id);
}

void scene_configure_plugin(scene *s, const char *name, const char *yaml_entry)
{
    s->plugins = s->plugins ? s->plugins : sl_arena_json(&s->arena, json_object());
    json_object_set_new(s->plugins, name, yaml(yaml_entry));
}

static sl_plugin_policy policy_of(sl_arena *arena, const char *service, const char *plugin,
                                  const char *namespace, void *userdata)
{
    (void)arena, (void)service, (void)namespace;
    const json_t *entry = sl_json_at(((const scene *)userdata)->plugins, plugin);
    sl_plugin_policy policy = {.cleanup_on_delete = sl_json_bool(entry, "cleanupOnDelete")};
    sl_duration_parse(sl_or(sl_json_str(entry, "cleanupTimeout"), "1h"), &policy.cleanup_timeout_ms,
                      NULL);
    policy.code = sl_json_bool(entry, "disabled")  ? -SL_EDISABLED
                  : sl_json_bool(entry, "missing") ? -ENOENT
                                                   : 0;
    policy.error = policy.code == -ENOENT ? "not configured" : NULL;
    return policy;
}

static bool finish_loading(scene *s)
{
    bool any = false;
    SL_MAP_EACH (slot, &s->store.tables) {
        sl_table *table = slot->value;
        if (table->state == SL_TABLE_LOADING) {
            sl_table_set_state(table, SL_TABLE_READY, NULL);
            any = true;
        }
    }
    return any;
}

const sl_pass *scene_plan(scene *s, sl_planner_fn *planner, const sl_kind *kind, const char *name)
{
    const char *key = sl_arena_format(&s->arena, "%s/%s", kind->name, name);
    if (!sl_map_get(&s->memos, key))
        sl_map_put(&s->memos, key, SL_NEW(&s->arena, sl_memo, 1));

    finish_loading(s);
    do {
        sl_pass_done(&s->pass);
        s->pass = (sl_pass){.arena = &s->arena,
                            .settings = &s->settings,
                            .now_ms = s->now_ms,
                            .watching_since_ms = s->restarted_ms,
                            .memo = sl_map_get(&s->memos, key),
                            .refusal = s->refusals.first,
                            .refusals = &s->refusals,
                            .store = &s->store,
                            .answer = answer_to,
                            .plugin_policy = policy_of,
                            .userdata = s};
        s->pass.self = sl_get(&s->pass, (sl_ref){NULL, kind, SCENE_NAMESPACE, name});
        assert_non_null(s->pass.self);
        planner(&s->pass);
    } while (finish_loading(s));

    sl_pass *copy = SL_NEW(&s->arena, sl_pass, 1);
    *copy = s->pass;
    return copy;
}

static void apply_operation(scene *s, json_t *object, const json_t *operation)
{
    sl_strings path = sl_split(&s->arena, sl_json_str(operation, "path"), '/');
    const char *key = NULL;
    int64_t index = 0;
    SL_EACH (token, path) {
        if (key)
            object = json_is_array(object) ? json_array_get(object, (size_t)index)
                                           : json_object_get(object, key);
        key = sl_arena_own(&s->arena, sl_replace_all(*token, "~1", "/"));
        sl_parse_int(key, &index);
    }
    assert_true(json_is_object(object));

    const char *op = sl_json_str(operation, "op");
    json_t *value = json_object_get(operation, "value");
    if (sl_equal(op, "test"))
        assert_true(sl_json_equal(json_object_get(object, key), value));
    else if (sl_equal(op, "remove"))
        assert_int_equal(json_object_del(object, key), 0);
    else
        json_object_set(object, key, value);
}

static void apply_write(scene *s, const sl_request *write)
{
    const json_t *before = load(s, write->ref);
    uint64_t guard = sl_version(write->body);
    if (write->verb != SL_APPLY)
        assert_true((write->verb == SL_CREATE) == !before);
    if (before && guard)
        assert_int_equal(guard, sl_version(before));

    if (write->verb == SL_DELETE) {
        sl_table_remove(sl_store_table(&s->store, write->ref), before);
    } else if (write->verb == SL_JSON_PATCH) {
        json_t *after = json_deep_copy(before);
        SL_JSON_EACH (operation, write->body)
            apply_operation(s, after, operation);
        update(s, write->ref, before, after);
    } else {
        const json_t *base = write->verb == SL_REPLACE ? NULL : before;
        update(s, write->ref, before, sl_json_merge(base, write->body));
    }
}

void scene_apply(scene *s)
{
    assert_null(s->pass.missing);
    for (size_t i = 0; i < s->pass.writes.count; i++) {
        const sl_request *write = &s->pass.writes.items[i];
        apply_write(s, write);
        sl_pass_wrote(&s->pass, i, load(s, write->ref));
    }
}

const sl_async_call *scene_find_call(scene *s, const char *part)
{
    SL_EACH (call, s->pass.calls) {
        const char *name = call->target == SL_CALL_JOB      ? call->job.name
                           : call->target == SL_CALL_PLUGIN ? call->plugin_call.method
                           : call->request.path             ? call->request.path
                                                : sl_ref_path(&s->arena, call->request.ref);
        if (strstr(name, part) && is_validate(call) == sl_ends_with(part, "Validate"))
            return call;
    }
    return NULL;
}

static void settle(scene *s, const sl_async_call *call, int code, const char *error,
                   const char *body)
{
    assert_non_null(call);
    sl_answer *answer = SL_NEW(&s->arena, sl_answer, 1);
    *answer = (sl_answer){{code, error, .started_ms = s->now_ms, .answered_ms = s->now_ms,
                           .backoff_ms = 30 * SL_SECOND},
                          body};
    const sl_answer *before = sl_map_get(&s->answers, call->id);
    if (call->shared && code < 0 && before)
        answer->last_good = before->reply.code == 0 ? before : before->last_good;
    sl_map_put(&s->answers, call->id, answer);
}

void scene_answer(scene *s, const sl_async_call *call, const char *yaml_body)
{
    json_auto_t *body = yaml(yaml_body);
    settle(s, call, 0, NULL, sl_arena_own(&s->arena, sl_json_dump(body)));
}

void scene_refuse(scene *s, const sl_async_call *call, int code, const char *error)
{
    settle(s, call, code, error, NULL);
}
