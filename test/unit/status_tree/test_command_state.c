/* Which orders the dashboard shows as pending, and which releases as waiting for a person. */
#include "base/text.h"
#include "status_tree/command_state.h"
#include "support/scene.h"

#define PAUSED                                                                                     \
    "controllerPause: true, pauseConditions: [{reason: CanaryPauseStep, startTime: " AT "}]"
#define AT "'2026-01-01T00:00:00Z'"
#define GATE(phase, wave)                                                                          \
    "{status: {release: {phase: " phase ", steps: [{phase: Gating, gates: [{}, {}], " wave "}]}}}"

static const char rollout[] =
    "{metadata: {name: web, generation: 1}, spec: {template: {metadata: {labels: {a: b}}},"
    " strategy: {canary: {steps: [{pause: {}}, {pause: {duration: 1h}}]}}},"
    " status: {observedGeneration: '1', currentPodHash: new, stableRS: old, currentStepIndex: 0}}";

static const char set[] =
    "{metadata: {name: web, generation: 1}, spec: {strategy: {type: RollingSync, rollingSync:"
    " {steps: [{gates: [{pause: {}}, {pause: {duration: 1h}}]}]}}},"
    " status: {observedGeneration: 1, release: {id: a, phase: Progressing, step: 1}}}";

static const char app[] = "{metadata: {name: web}, status: {operationState: {phase: Succeeded}}}";

static const struct row {
    const char *name, *object, *change, *pending;
    bool waits_for_person;
} rows[] = {
    {"a Rollout under way", rollout, "{}"},
    {"an endless pause", rollout, "{status: {" PAUSED "}}", .waits_for_person = true},
    {"a timed pause", rollout, "{status: {currentStepIndex: 1, " PAUSED "}}"},
    {"a pause that was ended", rollout, "{status: {controllerPause: true}}", "a promotion"},
    {"promote --full", rollout, "{status: {promoteFull: true, " PAUSED "}}", "a full promotion"},
    {"an abort", rollout, "{status: {abort: true}}", "an abort"},
    {"an abort that was taken in", rollout, "{status: {abort: true, abortedAt: " AT "}}"},
    {"a retry", rollout, "{status: {abortedAt: " AT "}}", "a retry"},
    {"a person's pause", rollout, "{metadata: {generation: 2}, spec: {paused: true}}", "a pause",
     true},
    {"a restart", rollout, "{metadata: {generation: 2}, spec: {restartAt: " AT "}}", "a restart"},
    {"a Rollout's rollback", rollout,
     "{metadata: {annotations: {sluice.dev/rolled-back: '{\"hash\": \"old\"}'}}}", "a rollback"},

    {"a set under way", set, "{}"},
    {"an endless gate", set, GATE("Paused", "gatesOver: 0"), .waits_for_person = true},
    {"a timed gate", set, GATE("Paused", "gatesOver: 1")},
    {"a gate that was promoted", set, GATE("Paused", "gatesPromoted: 1"), "a promotion"},
    {"a set's pause", set, "{status: {release: {pausedAt: " AT "}}}", "a pause", true},
    {"a set's rollback", set, "{status: {release: {rollbackTo: b}}}", "a rollback"},
    {"a rollback that was given up", set,
     "{status: {release: {phase: RollingBack, endRollback: true}}}", "the end of the rollback"},
    {"an edit of a set", set, "{metadata: {generation: 2}}", "a change"},

    {"an Application at rest", app, "{}"},
    {"a sync that runs", app,
     "{operation: {sync: {}}, status: {operationState: {phase: Running}}}"},
    {"a sync that was aborted", app, "{status: {operationState: {phase: Running}}}", "an abort"},
};

static sl_command_state seen;

static void look(sl_pass *pass)
{
    seen = sl_command_state_of(pass->arena, pass->self);
}

static void check(void **state)
{
    const struct row *row = *state;
    const sl_kind *kind = row->object == rollout ? &sl_kind_rollout
                          : row->object == set   ? &sl_kind_application_set
                                                 : &sl_kind_application;
    SCENE(s);
    scene_add(&s, kind, row->object);
    scene_edit(&s, kind, "web", row->change);
    scene_plan(&s, look, kind, "web");
    assert_string_equal(sl_or(seen.pending, "nothing"), sl_or(row->pending, "nothing"));
    assert_int_equal(seen.waits_for_person, row->waits_for_person);
}

int main(void)
{
    return RUN_ROWS(rows, check);
}
