#include "support/appset_stage.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "domain/revision.h"
#include "plan/appset/appset.h"

#define MAX_PASSES 200
#define HEAD "head" /* the ConfigMap that stands for the repository */

static const char base[] =
    "apiVersion: argoproj.io/v1alpha1\n"
    "kind: ApplicationSet\n"
    "metadata: {name: web}\n"
    "spec:\n"
    "  generators:\n"
    "    - list:\n"
    "        elements: [{name: a1, wave: a}, {name: a2, wave: a},\n"
    "                   {name: b1, wave: b}, {name: b2, wave: b}]\n"
    "  template:\n"
    "    metadata: {name: '{{name}}', labels: {wave: '{{wave}}'}}\n"
    "    spec:\n"
    "      project: default\n"
    "      source: {repoURL: 'https://git.test/ops.git', path: web, targetRevision: main}\n"
    "      destination: {name: in-cluster, namespace: '{{name}}'}\n";

static const char *spec_with(scene *s, const char *members)
{
    return sl_arena_format(&s->arena, "{spec: {%s}}", members);
}

json_t *web_set(scene *s, const char *members)
{
    json_auto_t *set = yaml(base), *patch = yaml(spec_with(s, members));
    return sl_arena_json(&s->arena, sl_json_merge(set, patch));
}

static void move_branch(scene *s, char letter)
{
    char commit[41] = {0};
    memset(commit, letter, sizeof commit - 1);
    scene_add(
        s, &sl_kind_config_map,
        sl_arena_format(&s->arena, "{metadata: {name: " HEAD "}, data: {commit: %s}}", commit));
}

static json_t *head(scene *s)
{
    return sl_json_at(scene_get(s, &sl_kind_config_map, HEAD), "data");
}

void web_add(scene *s, const char *members)
{
    move_branch(s, 'a');
    scene_put(s, NULL, &sl_kind_application_set, web_set(s, members));
}

void web_add_many(scene *s, int count)
{
    json_t *set = web_set(s, "");
    json_t *elements =
        sl_json_at(json_array_get(sl_json_at(set, "spec", "generators"), 0), "list", "elements");
    for (int i = 0; i < count; i++)
        json_array_append_new(
            elements, json_pack("{s:o, s:s}", "name", json_sprintf("c%040d", i), "wave", "b"));
    move_branch(s, 'a');
    scene_put(s, NULL, &sl_kind_application_set, set);
    web_settle(s);
}

void web_released(scene *s, const char *members)
{
    web_add(s, members);
    web_settle(s);
    if (web_app(s, "b1"))
        web_report_unsynced(s, "b1 b2", NOTHING_RUNS);
    web_succeed(s, "a1 a2 b1 b2");
    assert_release(s, "Healthy", "released");
    web_wait(s, SL_HOUR);
}

/* Whether the answer is news. */
static bool answer_with_head(scene *s)
{
    const sl_async_call *call = scene_find_call(s, SL_JOB_GIT_COMMIT);
    const sl_answer *known = call ? sl_map_get(&s->answers, call->id) : NULL;
    const char *text = sl_arena_own(&s->arena, sl_json_dump(head(s)));
    if (!call || (known && (known->reply.code < 0 || sl_equal(known->body_text, text))))
        return false;
    scene_answer(s, call, text);
    return true;
}

/* No commit names a remote resource. Returns whether the answer is news. */
static bool answer_remotes(scene *s)
{
    bool news = false;
    SL_EACH (call, s->pass.calls) {
        if (!sl_skip_prefix(call->id, SL_JOB_GIT_REMOTES) || sl_map_get(&s->answers, call->id))
            continue;
        scene_answer(s, call, "any: false");
        news = true;
    }
    return news;
}

void web_settle(scene *s)
{
    for (int i = 0; scene_get(s, &sl_kind_application_set, "web"); i++) {
        assert_true(i < MAX_PASSES);
        const sl_pass *pass = scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
        scene_apply(s);
        if (!answer_with_head(s) && !answer_remotes(s) && pass->writes.count == 0 &&
            pass->wake_ms != s->now_ms)
            return;
    }
}

void web_edit(scene *s, const char *members)
{
    scene_edit(s, &sl_kind_application_set, "web", spec_with(s, members));
    web_settle(s);
}

void web_push(scene *s, char commit)
{
    move_branch(s, commit);
    web_settle(s);
}

void web_wait(scene *s, int64_t ms)
{
    s->now_ms += ms;
    web_settle(s);
}

void web_restart(scene *s)
{
    scene_restart(s);
    web_settle(s);
    web_answer_refreshes(s);
}

void web_answer_refreshes(scene *s)
{
    sl_objects apps = sl_list(&s->pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    SL_EACH (app, apps)
        if (sl_annotation(app->json, SL_REFRESH_ANNOTATION))
            scene_edit(s, &sl_kind_application, app->ref.name,
                       sl_arena_format(&s->arena,
                                       "{metadata: {annotations: {%s: null}},"
                                       " status: {reconciledAt: '%s'}}",
                                       SL_REFRESH_ANNOTATION, sl_time_format(s->now_ms).text));
    web_settle(s);
}

void web_report(scene *s, const char *name, const char *yaml_text)
{
    scene_edit(s, &sl_kind_application, name, yaml_text);
    web_settle(s);
}

void web_report_unsynced(scene *s, const char *names, const char *resources)
{
    sl_strings each = sl_split(&s->arena, names, ' ');
    SL_EACH (name, each) {
        json_t *app = web_app(s, *name), *spec = sl_json_at(app, "spec");
        json_object_set_new(
            app, "status",
            json_pack("{s:{s:s}, s:o, s:{s:s, s:O, s:{s:O, s:O}}}", "health", "status", "Missing",
                      "resources", yaml(resources), "sync", "status", "OutOfSync", "revision",
                      sl_json_at(head(s), "commit"), "comparedTo", "source",
                      sl_json_at(spec, "source"), "destination", sl_json_at(spec, "destination")));
        scene_put(s, NULL, &sl_kind_application, app);
    }
    web_settle(s);
}

void web_delete(scene *s, const char *name)
{
    sl_ref ref = {NULL, &sl_kind_application, SCENE_NAMESPACE};
    sl_table_remove(sl_store_table(&s->store, ref), web_app(s, name));
    web_settle(s);
}

static void end_sync(scene *s, const char *name, const char *phase, const char *health)
{
    json_t *app = web_app(s, name), *spec = sl_json_at(app, "spec");
    assert_non_null(app);
    json_t *operation = sl_json_at(app, "operation"), *source = sl_json_at(spec, "source");
    if (!operation)
        operation =
            sl_arena_pack(&s->arena, "{s:{s:b}, s:{}}", "initiatedBy", "automated", true, "sync");
    const char *target = sl_json_str(source, "targetRevision");
    const char *wanted = sl_is_commit(target) ? target : sl_json_str(head(s), "commit");
    const char *revision = sl_or(sl_json_str(operation, "sync", "revision"), wanted);
    json_t *synced =
        sl_json_at(operation, "sync", "source") ? sl_json_at(operation, "sync", "source") : source;
    bool in_sync =
        sl_equal(phase, "Succeeded") && sl_equal(revision, wanted) && json_equal(synced, source);

    s->now_ms += SL_SECOND + 1;
    const char *now = sl_arena_strdup(&s->arena, sl_time_format(s->now_ms).text);
    json_t *status = json_pack(
        "{s:{s:O, s:s, s:s, s:s, s:s, s:{s:O, s:s}}, s:s, s:{s:s, s:s},"
        " s:{s:s, s:s, s:{s:O, s:O}}}",
        "operationState", "operation", operation, "phase", phase, "message", "the hook said so",
        "startedAt", now, "finishedAt", now, "syncResult", "source", synced, "revision", revision,
        "reconciledAt", now, "health", "status", health, "message", "Rollout web said so", "sync",
        "status", in_sync ? "Synced" : "OutOfSync", "revision", wanted, "comparedTo", "source",
        source, "destination", sl_json_at(spec, "destination"));
    json_object_set_new(app, "status", status);
    json_object_del(app, "operation");
    scene_put(s, NULL, &sl_kind_application, app);
}

void web_end_sync(scene *s, const char *names, const char *phase, const char *health)
{
    sl_strings each = sl_split(&s->arena, names, ' ');
    SL_EACH (name, each) {
        end_sync(s, *name, phase, health);
        web_settle(s);
    }
}

void web_succeed(scene *s, const char *names)
{
    web_end_sync(s, names, "Succeeded", "Healthy");
}

json_t *web_reply(scene *s, const char *method, const char *yaml_body)
{
    const sl_async_call *call = scene_find_call(s, "StepPlugin/");
    assert_non_null(call);
    assert_string_equal(sl_skip_prefix(call->plugin_call.method, "StepPlugin/"), method);
    json_t *request = call->plugin_call.request;
    scene_answer(s, call, yaml_body);
    web_settle(s);
    return request;
}

const sl_pass *web_plan_and_lose_writes(scene *s)
{
    const sl_pass *pass = scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
    while (s->pass.writes.count > 0 && s->pass.writes.items[s->pass.writes.count - 1].group)
        s->pass.writes.count--;
    scene_apply(s);
    return pass;
}

const char *web_command(scene *s, sl_command command)
{
    sl_pass_done(&s->pass);
    SL_CLEANUP(sl_memo_done) sl_memo memo = {0};
    s->pass = (sl_pass){&s->arena, &s->settings, s->now_ms, .memo = &memo, .store = &s->store};
    s->pass.self =
        sl_get(&s->pass, (sl_ref){NULL, &sl_kind_application_set, SCENE_NAMESPACE, "web"});
    sl_error err;
    int r = sl_appset_apply_command(&s->pass, &command, &err);
    scene_apply(s);
    web_settle(s);
    return r < 0 ? sl_arena_strdup(&s->arena, err.text) : NULL;
}

const char *web_syncing(scene *s)
{
    sl_strings found = {0};
    sl_objects apps = sl_list(&s->pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    SL_EACH (app, apps)
        if (sl_json_at(app->json, "operation"))
            *SL_PUSH(&s->arena, found) = sl_arena_format(
                &s->arena, "%s:%.1s", app->ref.name,
                sl_or(sl_json_str(app->json, "operation", "sync", "revision"), "-"));
    return sl_join(&s->arena, found, " ");
}

json_t *web_app(scene *s, const char *name)
{
    return scene_get(s, &sl_kind_application, name);
}

json_t *web_status(scene *s)
{
    return sl_json_at(scene_get(s, &sl_kind_application_set, "web"), "status");
}

const char *web_message(scene *s, const char *words)
{
    if (!strstr(sl_or(sl_json_str(web_status(s), "release", "message"), ""), words))
        web_wait(s, SL_DEBOUNCE_MS);
    return sl_json_str(web_status(s), "release", "message");
}

const char *web_slots(scene *s)
{
    web_wait(s, SL_DEBOUNCE_MS);
    sl_strings holders = {0};
    const json_t *slots = sl_json_at(web_status(s), "release", "slots");
    SL_JSON_EACH (slot, slots)
        *SL_PUSH(&s->arena, holders) = sl_json_str(slot, "application");
    return sl_join(&s->arena, holders, " ");
}

const char *web_condition(scene *s, const char *type)
{
    web_wait(s, SL_DEBOUNCE_MS);
    const json_t *condition = sl_json_find(sl_json_at(web_status(s), "conditions"), "type", type);
    assert_json_has(condition, "{status: 'True'}");
    return sl_json_str(condition, "message");
}

void web_tell(void **state)
{
    SCENE(s);
    ((const web_story *)*state)->tell(&s);
}

void web_first_wave_has_b(scene *s, const char *members)
{
    web_released(s, members);
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
}
