/* experiment_stage.h: the Experiment "try" in a scene, with a stand-in for the controller of its
 * ReplicaSets. Beside it are the AnalysisTemplates "once" and "watch". After each change below, the
 * planner runs until it has nothing more to write, and is restarted before every pass. */
#pragma once

#include "api/meta.h"
#include "support/rollout_stage.h"

/* Pods of the image "bad" never become available. */
#define EX_TEMPLATE(name, image, more)                                                             \
    "{name: " name ", selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: "   \
    "web}}, spec: {containers: [{name: web, image: " image                                         \
    ", ports: [{containerPort: 9090}]}]}}," more "}"
#define EX_TWO                                                                                     \
    "templates: [" EX_TEMPLATE("a", "one", "service: {}") "," EX_TEMPLATE("b", "two", "") "]"

/* `spec` is the members of the spec, as YAML. */
void ex_begin(scene *s, const char *spec);
void ex_begin_with(scene *s, const char *metadata, const char *spec);
void ex_settle(scene *s);
void ex_edit(scene *s, const sl_kind *kind, const char *name, const char *patch);
void ex_delete(scene *s, const sl_kind *kind, const char *name);
/* The planner runs only at the times that it has asked for, so a wake that it forgets shows. */
void ex_wait(scene *s, const char *duration);
/* The pods of that image are unavailable; with NULL, all are available but those of "bad". */
void ex_break_pods(scene *s, const char *image);
/* Runs a planner for every object of a kind, and then the stand-in. Returns whether any wrote. */
bool ex_plan_all(scene *s, sl_planner_fn *planner, const sl_kind *kind);

json_t *ex_status(scene *s);
/* Of the ReplicaSet with that name; -1 if there is none. */
int64_t ex_size(scene *s, const char *name);

#define assert_experiment(s, want) assert_json_has(ex_status(s), want)
#define assert_experiment_says(s, part) assert_contains(sl_json_str(ex_status(s), "message"), part)
