"""Plants bugs in the controller, one at a time, and fails unless the simulator catches each.

Usage: planted_bugs.py BUILD_FOLDER [NAME...]

The checkout is left alone: a changed copy of one file is linked in place of the original.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CONTROLLER = Path(__file__).resolve().parents[2] / "controller"
MAX_RUNS = 2000  # the rarest bug shows in about one run of 750


@dataclass(frozen=True)
class Bug:
    name: str
    scenario: str
    file: str
    right: str  # occurs exactly once in the file
    wrong: str


BUGS = (
    Bug(
        "weight-before-pods",
        "traffic",
        "plan/rollout/traffic/shift.c",
        "rollout_drain_staying(current) >= goal->pods_needed",
        "rollout_drain_staying(current) >= 1",
    ),
    Bug(
        "proxies-get-no-time",
        "traffic",
        "plan/rollout/traffic/shift.c",
        "split->verified_ms + ro->delays.switch_ms",
        "split->verified_ms",
    ),
    Bug(
        "stable-takes-more-than-it-can",
        "traffic",
        "plan/rollout/traffic/shift.c",
        "SL_MAX(replicas - spare, 1)",
        "SL_MIN(replicas + spare, 1)",
    ),
    Bug(
        "no-way-back",
        "traffic",
        "plan/rollout/traffic/marks.c",
        "back ? sl_edits_between(arena, wanted, back) : NULL",
        "NULL",
    ),
    Bug(
        "pods-go-while-selected",
        "traffic",
        "plan/rollout/pods/drain.c",
        "drain->unselected_ms + ro->delays.switch_ms",
        "drain->unselected_ms",
    ),
    Bug(
        "pods-go-before-verification",
        "traffic",
        "plan/rollout/pods/drain.c",
        "|| ro->status.split.verified;",
        "|| ro->status.split.moved_ms;",
    ),
    Bug(
        "active-before-pods",
        "traffic",
        "plan/rollout/strategy/blue_green.c",
        "(is_up(ro) && !rollout_is_frozen(ro))",
        "!rollout_is_frozen(ro)",
    ),
    Bug(
        "a-restart-promotes",
        "canary",
        "plan/rollout/strategy/canary.c",
        "run ? sl_analysis_overdue(",
        "run && !due_by_ms ? sl_analysis_overdue(",
    ),
    Bug(
        "a-restart-passes-a-wave",
        "waves",
        "plan/appset/release/app_state.c",
        "int64_t since_ms = plan->pass->watching_since_ms;",
        "int64_t since_ms = 0 * plan->pass->watching_since_ms;",
    ),
    Bug(
        "a-gate-is-skipped-until-a-release-has-finished",
        "waves",
        "plan/appset/release/gates.c",
        "return need_in_first_release(plan);",
        'return need_in_first_release(plan), (gate_need){"this is the first release"};',
    ),
    Bug(
        "a-newer-release-keeps-one-slot-of-max-update",
        "waves",
        "plan/appset/release/state.c",
        ".slots = release->slots,",
        ".slots = {release->slots.items, SL_MIN(release->slots.count, 1), .stored = true},",
    ),
    Bug(
        "a-set-releases-what-was-rolled-back",
        "waves",
        "plan/appset/release/state.c",
        ".refused = release->refused,",
        ".refused = NULL,",
    ),
    Bug(
        "an-application-syncs-what-was-rolled-back",
        "chart",
        "plan/application/automated.c",
        "desired.error || refused)",
        "desired.error)",
    ),
    Bug(
        "a-rollout-forgets-a-rollback-that-has-ended",
        "canary",
        "plan/rollout/rollback.c",
        "if ((!hash && !refused) ||",
        "if (!hash ||",
    ),
    Bug(
        "a-clean-up-gets-no-state",
        "canary",
        "plan/step/plugin_step.c",
        "cleanup->state ? cleanup->state : entry->run.state",
        "entry->operation == SL_PLUGIN_RUN ? entry->run.state : NULL",
    ),
    Bug(
        "a-new-spec-swallows-an-abort",
        "canary",
        "plan/rollout/release.c",
        "if (rollout_status_release_is_aborted(&seen->stored) ||",
        "if (!seen->stable ||",
    ),
    Bug(
        "a-patch-names-no-version",
        "canary",
        "pass/write.c",
        'sl_json_set_str(sl_json_ensure(body, "metadata"), "resourceVersion",',
        'sl_json_set_str(sl_pack(pass, "{}"), "resourceVersion",',
    ),
    Bug(
        "a-prune-has-no-precondition",
        "chart",
        "plan/application/resource.c",
        '"preconditions", "uid",',
        '"unread", "uid",',
    ),
    Bug(
        "a-wave-trusts-old-health",
        "waves",
        "plan/application/health/status.c",
        "return number < generation;",
        "return number < generation && !number;",
    ),
    Bug(
        "max-update-forgets-those-in-flight",
        "waves",
        "plan/appset/release/slots.c",
        "space.used += member->slot || (is_busy(plan, member) && !member->verdict.due);",
        "(void)member;",
    ),
    Bug(
        "a-plugin-error-passes-the-step",
        "canary",
        "plan/step/plugin_run.c",
        "entry->disabled || entry->phase == SL_PLUGIN_SUCCESSFUL",
        "entry->phase == SL_PLUGIN_ERROR || entry->phase == SL_PLUGIN_SUCCESSFUL",
    ),
    Bug(
        "a-cleanup-gets-the-present-config",
        "canary",
        "plan/step/plugin_step.c",
        "if (entry->run.recorded)",
        "if (entry->run.recorded && entry->operation == SL_PLUGIN_RUN)",
    ),
    Bug(
        "a-newer-release-drops-a-cleanup",
        "canary",
        "plan/step/cleanup.c",
        "superseded || sl_cleanup_is_due(entry) ||",
        "superseded || (sl_cleanup_is_due(entry) && !entry->phase) ||",
    ),
    Bug(
        "a-list-keeps-what-was-deleted",
        "chart",
        "kube/watch.c",
        "sl_table_list_end(watch->table, sl_version(reply->body));",
        "watch->table->version = sl_version(reply->body);",
    ),
    Bug(
        "a-version-that-was-set-back-is-pinned-again",
        "chart",
        "plan/chart/record.c",
        "if (is_set_back(rule->revision, before))",
        "if (is_set_back(before, before))",
    ),
    Bug(
        "a-render-is-not-stored",
        "chart",
        "plan/application/render/store.c",
        "if (!pending->header || store->unwatchable)\n",
        'if ((store->unwatchable = "no"))\n',
    ),
    Bug(
        "a-failed-discovery-hides-kinds",
        "chart",
        "plan/application/render/capabilities.c",
        "!is_down(self, api_version) && !self->error",
        "!is_down(self, api_version) && self->error",
    ),
    Bug(
        "a-secret-is-not-redacted",
        "canary",
        "domain/secret.c",
        "json_array_append(secrets, value);",
        "(void)secrets;",
    ),
)


def catch(bug: Bug, build: Path) -> str:
    """Returns the simulator's complaint, and ends the program if there is none."""
    source = (CONTROLLER / bug.file).read_text()
    if source.count(bug.right) != 1:
        sys.exit(f"{bug.name} no longer applies: {bug.file} must have `{bug.right}` once")
    (build / "test/sim/planted.c").write_text(source.replace(bug.right, bug.wrong))

    command: list[str | Path] = ["cmake", "--build", build, "--target", "sim_planted"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    if built.returncode != 0:
        sys.exit(f"{bug.name} no longer compiles:\n{built.stdout}{built.stderr}")

    flags = ["--scenario", bug.scenario, "--runs", str(MAX_RUNS), "--fail-fast"]
    ran = run(build / "test/sim/sim_planted", flags)
    if "replay:" not in ran.stdout:
        sys.exit(f"{bug.name} was not caught:\n{ran.stdout}")
    complaint, replay = ran.stdout.splitlines()[:2]
    flags = replay.split()[2:-1]
    if run(build / "test/sim/sim", flags).returncode != 0:
        sys.exit(f"{bug.name}: `sim {' '.join(flags)}` fails without it too")
    return f"{' '.join(flags)}: {complaint}"


def run(program: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *flags], stdout=subprocess.PIPE, text=True, check=False)


def main() -> None:
    build, *names = sys.argv[1:] or sys.exit(__doc__)
    if unknown := set(names) - {bug.name for bug in BUGS}:
        sys.exit(f"no such bug: {', '.join(sorted(unknown))}")
    for bug in BUGS:
        if bug.name in names or not names:
            print(f"caught {bug.name}\n    {catch(bug, Path(build))}", flush=True)


if __name__ == "__main__":
    main()
