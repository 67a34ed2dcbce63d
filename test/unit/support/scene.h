/* scene.h: objects, answers and a clock to run a planner against. There are no mocks in it: it
 * fills the real store, and the pass is the real one.
 *
 *     SCENE(s);
 *     scene_add(&s, &sl_kind_rollout, "{metadata: {name: cart}, spec: {...}}");
 *     const sl_pass *pass = scene_plan(&s, sl_rollout_plan, &sl_kind_rollout, "cart");
 *     assert_json_has(pass->writes.items[0].body, "{spec: {replicas: 3}}");
 *     scene_apply(&s);
 */
#pragma once

#include "pass/pass.h"
#include "support/check.h"

/* The home namespace, and that of objects that name none. */
#define SCENE_NAMESPACE "shop"

typedef struct scene {
    int64_t now_ms, restarted_ms;
    sl_settings settings;
    sl_pass pass; /* the last one */
    sl_arena arena;
    sl_store store;
    sl_map answers, memos;
    sl_refusals refusals;
    json_t *plugins; /* see scene_configure_plugin() */
    bool validates;  /* unless this is set, plugins accept every config at once */
    uint64_t version;
} scene;

scene scene_new(void);
void scene_done(scene *s);
#define SCENE(name) SL_CLEANUP(scene_done) scene name = scene_new()

/* Adds or replaces an object. It fills in the namespace, the uid ("uid-NAME"), the generation,
 * the creation time and the version. */
void scene_add(scene *s, const sl_kind *kind, const char *yaml_text);
void scene_put(scene *s, const char *cluster, const sl_kind *kind, json_t *object);
/* Merges YAML into an object. */
void scene_edit(scene *s, const sl_kind *kind, const char *name, const char *yaml_text);
/* Lent until the scene is done. NULL if there is none. */
json_t *scene_get(scene *s, const sl_kind *kind, const char *name);

/* Runs one pass. Every kind that it reads counts as loaded, unless the test has marked its table as
 * failed. The pass is valid until the scene is done. */
const sl_pass *scene_plan(scene *s, sl_planner_fn *planner, const sl_kind *kind, const char *name);

/* Carries out the last pass's writes as a server would, without defaults or validation. */
void scene_apply(scene *s);

/* Later passes are told that the server refused a write to that object; with NULL, of no refusal.
 */
void scene_refuse_write(scene *s, sl_ref ref, const char *refusal);
/* Forgets every memo and answer, as a restart of the controller does. */
void scene_restart(scene *s);

/* Gives a plugin's entry: {cleanupTimeout, cleanupOnDelete, disabled, missing}. A plugin without
 * one is configured with the defaults. */
void scene_configure_plugin(scene *s, const char *name, const char *yaml_entry);

/* The last pass's first call whose job name, plugin method or path contains `part`, or NULL. It
 * finds Validate only by that name. */
const sl_async_call *scene_find_call(scene *s, const char *part);
/* Later passes get this reply to that call. */
void scene_answer(scene *s, const sl_async_call *call, const char *yaml_body);
void scene_refuse(scene *s, const sl_async_call *call, int code, const char *error);
