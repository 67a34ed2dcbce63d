"""What must be so once a release is over. Each function returns what is not so yet, or None."""

import json

from examiner import complaint
from manifests import METRIC, REFUSED_FIELD
from plot import BLUE_GREEN, LOST, REFUSED, REPLICAS, Ending, Release
from sluice_sandbox import Object

from .facts import Facts, version_of
from .statuses import is_current, release_of


def reason_for(release: Release) -> str:
    """What the person gives as the reason of a command."""
    return f"second thoughts about {release.version}"


def wrong_pods(facts: Facts, release: Release) -> str | None:
    for wave, due in zip(release.app.waves, release.due, strict=True):
        for name in wave:
            pods = {
                version: (each.wanted, each.present, each.serving)
                for version, each in facts.trials[name].items()
                if each.wanted or each.present
            }
            if pods != {due: (REPLICAS,) * 3}:
                return f"{name} must run {due}, and wants, has and serves {pods}"
    return None


def wrong_status(facts: Facts, release: Release) -> str | None:
    app = release.app
    obj = facts.latest("ApplicationSet" if app.source else "Rollout", app.name)
    status = obj.get("status", {})
    if app.source:
        status = status.get("release", {})
        version = facts.version(release_of(obj)[1])
    else:
        version = version_of(obj) if is_current(obj) else "an earlier spec"
    due, phase, message = _due_phase(release), status.get("phase"), status.get("message", "")
    if (phase, version) != (due, release.version):
        promise = 4 if release.command else 2
        return f"promise {promise}: must be {due}, and is {phase} on {version}: {message}"
    if (words := _due_words(release)) not in message:
        return f"promise 6: its message must have `{words}`, and is: {message}"
    if release.command and not _is_recorded(obj, release):
        return f"promise 4: the {release.command} is not recorded"
    return None


def wrong_bystanders(facts: Facts) -> str | None:
    message = facts.latest("Rollout", REFUSED.name).get("status", {}).get("message", "")
    if REFUSED_FIELD not in message:
        return f"promise 5: {REFUSED.name} must name {REFUSED_FIELD}, and says: {message}"
    conditions = facts.latest("Application", LOST).get("status", {}).get("conditions", [])
    if not any(LOST in each["message"] for each in conditions):
        return f"promise 6: {LOST} must name its missing chart, and says: {conditions}"
    return None


def _due_phase(release: Release) -> str:
    if release.ending is Ending.GOOD:
        return "Healthy"
    if not release.app.source:
        return "Degraded"
    goes_back = release.command == "rollback" or release.app.on_failure == "Rollback"
    return "RolledBack" if goes_back else "Halted"


def _due_words(release: Release) -> str:
    if not (release.stop and release.ending is Ending.FLAWED):
        return ""
    check = release.stop[1]
    is_analysis = check == "errors" or release.app.style == BLUE_GREEN
    return METRIC if is_analysis else complaint(release.version, check)


def _is_recorded(obj: Object, release: Release) -> bool:
    log = json.loads(obj["metadata"].get("annotations", {}).get("sluice.dev/commands", "[]"))
    return any(each.get("reason") == reason_for(release) for each in log)
