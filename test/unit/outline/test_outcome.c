/* When `sluice status --wait` takes an Application's release to have ended, and how. */
#include "base/text.h"
#include "outline/outline.h"
#include "support/scene.h"

#define FAILED(result) "{operationState: {phase: Failed, syncResult: " result "}}"

static const char healthy[] =
    "{metadata: {name: web}, spec: {source: {path: a}}, status: {health: {status: Healthy},"
    " sync: {status: Synced, revision: r1, comparedTo: {source: {path: a}}}}}";

static const struct row {
    const char *name, *status, *want;
} rows[] = {
    {"Synced and Healthy", "{}", "{phase: Healthy, outcome: succeeded}"},
    {"Degraded", "{health: {status: Degraded}}", "{phase: Degraded, outcome: failed}"},
    {"OutOfSync", "{sync: {status: OutOfSync}}", "{phase: OutOfSync, outcome: null}"},
    {"a status of an older spec", "{sync: {comparedTo: {source: {path: b}}}}", "{outcome: null}"},
    {"a sync failed", "{sync: {status: OutOfSync}, operationState: {phase: Error}}",
     "{phase: Failed, outcome: failed}"},
    {"a hook failed after all was applied", FAILED("{revision: r1, source: {path: a}}"),
     "{phase: Failed, outcome: failed}"},
    {"the revision that failed was taken back", FAILED("{revision: r2, source: {path: a}}"),
     "{phase: Healthy, outcome: succeeded}"},
    {"the source that failed was taken back", FAILED("{revision: r1, source: {path: b}}"),
     "{phase: Healthy, outcome: succeeded}"},
};

static void draw(sl_pass *pass)
{
    json_object_set(pass->memo, "node", sl_outline(pass, pass->self));
}

static void check(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_application, healthy);
    scene_edit(&s, &sl_kind_application, "web",
               sl_arena_format(&s.arena, "{status: %s}", row->status));
    const sl_pass *pass = scene_plan(&s, draw, &sl_kind_application, "web");
    assert_json_has(json_object_get(pass->memo, "node"), row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check);
}
