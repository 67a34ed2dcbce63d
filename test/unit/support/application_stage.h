/* application_stage.h: a scene with one Application, "web", whose asks are answered as a Git
 * repository and a small cluster would. The cluster has no controllers: a test plays them. */
#pragma once

#include "base/json.h"
#include "plan/application/application.h"
#include "support/scene.h"

#define AUTOMATED "spec: {syncPolicy: {automated: {prune: true, selfHeal: true}}}"

/* Manifests. `marks` are annotations. */
#define MANIFEST(version, kind, name, marks, rest)                                                 \
    "{apiVersion: " version ", kind: " kind ", metadata: {name: " name ", annotations: {" marks    \
    "}}, " rest "}"
#define CONFIG(name, value) MANIFEST("v1", "ConfigMap", name, "", "data: {v: '" value "'}")
#define WEB(image) MANIFEST("apps/v1", "Deployment", "web", "", "spec: {image: '" image "'}")
#define HOOK(name, phases)                                                                         \
    MANIFEST("batch/v1", "Job", name, "argocd.argoproj.io/hook: '" phases "'", "spec: {}")

/* An operation for the first commit, with more `info`. */
#define FIRST_COMMIT "c000000000000000000000000000000000000001"
#define PINNED(rest)                                                                               \
    "operation: {initiatedBy: {automated: true}, sync: {revision: " FIRST_COMMIT                   \
    "}, info: [{name: sluice.dev/digests, value: ''}" rest "]}"

typedef struct stage {
    scene scene;
    sl_planner_fn *planner;
    json_t *renders; /* by commit */
    json_t *objects; /* whole, by path: the cache holds only the metadata of some */
    sl_strings changes;
    const char *commit;
    int dry_runs, writes;
    const char *list; /* the answer to any request for a list */
    const char *hold; /* asks whose id has this in it get no answer */
    bool denies_dry_runs;
} stage;

/* `change` is merged into an Application with a Git source, in this cluster and namespace. */
void stage_open(stage *s, sl_planner_fn *planner, const char *change);
void stage_done(stage *s);
#define STAGE(name, change)                                                                        \
    SL_CLEANUP(stage_done) stage name = {scene_new()};                                             \
    stage_open(&(name), sl_application_plan, change)

json_t *stage_app(stage *s);
void stage_edit(stage *s, const char *change);

/* Moves the branch to a new commit with these manifests, which are separated by commas. */
void stage_commit(stage *s, const char *manifests);

/* One pass, with its writes and the answers to its asks. Returns whether there were any. */
bool stage_step(stage *s);
/* Steps until nothing more happens without time passing. */
void stage_run(stage *s);
void stage_wait(stage *s, int64_t ms);
/* Makes the pod of WEB available, and runs. */
void stage_bring_up(stage *s);
/* Loses all that a controller has in memory. */
void stage_restart(stage *s);

/* What was done to the cluster since the last call: "apply a, delete b". */
const char *stage_changes(stage *s);
/* That of the last operation. */
const char *stage_message(stage *s);

#define assert_status(s, want) assert_json_has(sl_json_at(stage_app(s), "status"), want)
#define assert_changes(s, want) assert_string_equal(stage_changes(s), want)

/* An object of the cluster, by its plural; and a change to one, as by another controller. */
json_t *stage_object(stage *s, const char *plural, const char *name);
void stage_change(stage *s, const char *plural, const char *name, const char *change);
