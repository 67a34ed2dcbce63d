/* rollout_stage.h: the Rollout "web" in a scene, with stand-ins for the controllers of its
 * ReplicaSets and AnalysisRuns. Beside it are the AnalysisTemplate "errors" and the Deployment
 * "other". After each change below, the planner runs until it has nothing more to write. */
#pragma once

#include "base/json.h"
#include "pass/command.h"
#include "support/scene.h"

#define HALF_THEN_PAUSE "[{setWeight: 50}, {pause: {}}]"
/* What the API server says after ro_refuse(). */
#define REFUSAL "a policy forbids it"

typedef struct ro_test {
    const char *name;
    void (*run)(scene *s);
} ro_test;

#define RO_TEST(function)                                                                          \
    {                                                                                              \
#function, function                                                                        \
    }
/* For RUN_ROWS(): runs an ro_test in a new scene. */
void ro_run(void **state);

/* Makes the Rollout, which is then Healthy with 4 pods of the image "1". */
void ro_begin(scene *s, const char *steps);
/* Makes it with that spec.strategy and no image, and does not run the planner. */
void ro_create(scene *s, const char *strategy);
void ro_settle(scene *s);

/* ---- People. Edits are YAML to merge; one of the status is how kubectl argo rollouts commands. */

void ro_edit(scene *s, const char *patch);
void ro_edit_spec(scene *s, const char *patch);
void ro_edit_status(scene *s, const char *patch);
/* Pods of the image "bad" never become available. */
void ro_set_image(scene *s, const char *image);
/* The same, with the mark of an ApplicationSet's rollback. */
void ro_roll_back_to(scene *s, const char *image);
void ro_add_canary_service(scene *s);
void ro_delete_set(scene *s, const char *image);

/* Returns the command's error, or "". */
const char *ro_try(scene *s, sl_command command);
#define ro_command(s, verb) assert_string_equal(ro_try(s, (sl_command){verb}), "")
#define ro_promote_fully(s)                                                                        \
    assert_string_equal(ro_try(s, (sl_command){SL_COMMAND_PROMOTE, true}), "")

/* ---- The rest of the world. */

/* The planner runs only at the times that it has asked for, so a wake that it forgets shows. */
void ro_wait(scene *s, const char *duration);
/* The controller is down from ro_stop() until ro_restart(). */
void ro_stop(scene *s);
void ro_restart(scene *s);
/* The API server refuses every write of that kind; with NULL, of none. */
void ro_refuse(scene *s, const char *kind);
/* The kind cannot be watched, for this reason; with NULL, it can again. */
void ro_break_watch(scene *s, const sl_kind *kind, const char *reason);
/* The pods of that image are unavailable; with NULL, they recover. */
void ro_break_pods(scene *s, const char *image);
/* The same for all but that many. */
void ro_limit_pods(scene *s, const char *image, int64_t available);
/* `play` runs after every pass, and says whether it has answered a call. */
void ro_add_world(scene *s, bool (*play)(scene *s), void *world);
void *ro_world(scene *s);

/* Ends the plugin call in flight whose method is that. */
void ro_answer(scene *s, const char *method, const char *response);
void ro_fail_call(scene *s, const char *method, int code, const char *error);
/* Ends the AnalysisRun that status.canary names under `key`. */
void ro_end_run(scene *s, const char *key, const char *phase);

/* ---- Looking. */

json_t *ro_status(scene *s);
const char *ro_image_of(const json_t *holder);
/* "image=count ..." of the ReplicaSets that ask for any pods, by image. */
const char *ro_pods(scene *s);
/* The AnalysisRuns, by name. */
json_t *ro_runs(scene *s);
/* Of the call in flight whose method is that. There must be one. */
json_t *ro_request(scene *s, const char *method);

#define assert_status(s, want) assert_json_has(ro_status(s), want)
#define assert_says(s, part) assert_contains(sl_json_str(ro_status(s), "message"), part)
#define assert_pods(s, want) assert_string_equal(ro_pods(s), want)
#define assert_runs(s, want) assert_json_has(ro_runs(s), want)
#define assert_calls(s, method, want) assert_json_has(ro_request(s, method), want)
#define assert_no_plugin_call(s) assert_null(scene_find_call(s, "StepPlugin"))
#define assert_plugin_is_shown(s, method, want)                                                    \
    assert_json_has(sl_arena_json(&(s)->arena, sl_json_load(sl_json_str(ro_request(s, method),     \
                                                                        "resource", "json"))),     \
                    want)
