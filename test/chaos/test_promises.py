"""The judge of a chaos run must itself notice each kind of breach.

A story is a history in short: events between commas, each a subject, a verb of `Teller` or a check,
and its arguments. Each row changes a right story in one place.
"""

import json
import random
from base64 import b64encode
from collections import Counter
from dataclasses import replace

import pytest

import manifests
import plot
from controller import check_no_report
from history import Entry
from judge import KINDS, Judge, check_came_about
from judge.facts import HASH
from judge.level import Footprint, check_level, check_silence
from plot import BLUE_GREEN, App, Ending, Release, good_release, lone
from waiting import Finding

VERSIONS = {"old": "1.0.0", "new": "1.1.0", "next": "1.2.0"}
SHOP = App("shop", (("staging",), ("east", "west")), "git", on_failure="Rollback")
PLAIN, LOGIN = lone("plain"), lone("login", BLUE_GREEN)
ROUTED = {router: lone(router, router) for router in plot.ROUTERS}
WEB = ROUTED["gatewayAPI"]
APPS = [SHOP, PLAIN, LOGIN, *ROUTED.values()]


def workload(version):
    return {"template": {"spec": {"containers": [{"image": f"app:{VERSIONS[version]}"}]}}}


class Teller:
    """Each public method returns the kind and the object of one event."""

    def __init__(self):
        self.now = 1000
        self._specs = {}

    def tell(self, story):
        judge = Judge(APPS, delay=8)
        for event in story.split(", "):
            if event == "soak":
                self.now += 20
                continue
            name, verb, *rest = event.split()
            gone = rest[-1:] == ["gone"]
            rest = rest[:-1] if gone else rest
            if verb in (*plot.CANARY_CHECKS, "approval", plot.GATE):
                verb, rest = "check", [verb, *rest]
            kind, obj = getattr(self, verb)(name, *rest)
            judge.read(Entry(kind, {**obj, "at": self.now}, self.now, gone))
        judge.check()
        return judge

    def begin(self, name):
        return "begin", {"subject": name}

    def end(self, name):
        return "end", {"subject": name}

    def check(self, name, check, verdict, version="new", attempt=""):
        is_step = name != LOGIN.name and check != "errors"
        execution = f"{name}/{check}/{version}{attempt}" if is_step else None
        note = {"subject": name, "version": VERSIONS[version], "check": check, "verdict": verdict}
        return "check", {**note, "execution": execution}

    def cleans(self, name, check, event, state):
        execution = f"{name}/{check}/new"
        return "clean-up", {"execution": execution, "event": event, "done": state == "done"}

    def exits(self, name, status):
        return "exit", {"subject": name, "version": VERSIONS["new"], "status": int(status)}

    def loses(self, name, lag):
        return "failed request", {"request": f"{name}: 503", "lag": float(lag)}

    def pods(self, name, version, wanted, available, hash_=None):
        spec = {**workload(version), "replicas": int(wanted)}
        status = {"replicas": int(wanted), "availableReplicas": int(available)}
        labels = {HASH: hash_ or version}
        return "ReplicaSet", self._owned(name, hash_ or version, labels, spec=spec, status=status)

    def pod(self, name, state="running"):
        obj = self._owned(name, "pod", {HASH: "old"})
        obj["metadata"] |= {"deletionTimestamp": "now"} if state == "stopping" else {}
        return "Pod", obj

    def given(self, name, version="new"):
        self._specs[name] = version
        return "Rollout", {"metadata": {"name": name, "generation": 1}, "spec": workload(version)}

    def stable(self, name):
        return "Rollout", {**self.given(name)[1], "status": {"stableRS": "new"}}

    def says(self, name, phase, *words):
        """The word `recorded` stands for a command in the log."""
        status = {"phase": phase, "message": " ".join(words)}
        if name == SHOP.name:
            release = {**status, "versions": [{"revision": VERSIONS["new"]}]}
            kind, obj = (
                "ApplicationSet",
                {"metadata": {"name": name}, "status": {"release": release}},
            )
        else:
            kind, obj = self.given(name, self._specs[name])
            obj["status"] = {**status, "observedGeneration": "1"}
        log = [{"reason": "second thoughts about 1.1.0"}] * ("recorded" in words)
        obj["metadata"]["annotations"] = {"sluice.dev/commands": json.dumps(log)}
        return kind, obj

    def synced(self, name):
        sync = {"status": "Synced", "revision": VERSIONS["new"]}
        status = {"sync": sync, "health": {"status": "Healthy"}}
        return "Application", {"metadata": {"name": name}, "status": status}

    def warns(self, name, *words):
        status = {"conditions": [{"message": " ".join(words)}]}
        return "Application", {"metadata": {"name": name}, "status": status}

    def event(self, name, message):
        return "Event", {"metadata": {"name": name}, "message": message}

    def hook(self, name, phase, version, state="succeeded"):
        labels = {"version": VERSIONS[version]}
        obj = self._owned(name, phase, labels, status={state: 1})
        obj["metadata"]["annotations"] = {"argocd.argoproj.io/hook": phase}
        return "Job", obj

    def secret(self, name, version, password, token):
        data = {"password": b64encode(password.encode()).decode(), "token": token}
        obj = self._owned(name, "", {"version": VERSIONS[version]}, data=data)
        obj["metadata"]["name"] = name
        return "Secret", obj

    def budget(self, name):
        return "PodDisruptionBudget", self._owned(name, "budget", {}, spec={"minAvailable": 1})

    def selects(self, name, side, version):
        spec = {"selector": {"app": name, HASH: version}}
        return "Service", {"metadata": {"name": f"{name}-{side}"}, "spec": spec}

    def weight(self, name, weight):
        """The route is the one that a run applies, as its router would change it."""
        route = manifests.routing(ROUTED[name], name).objects[2]
        spec = route["spec"]
        if route["kind"] == "Ingress":
            spec["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = f"{name}-canary"
            route["metadata"]["annotations"] = {"nginx.ingress.kubernetes.io/canary-weight": weight}
        else:
            backends = (
                spec["rules"][0]["backendRefs"] if "rules" in spec else spec["weighted"]["services"]
            )
            backends[0]["weight"], backends[1]["weight"] = 100 - int(weight), int(weight)
        return route["kind"], route

    def _owned(self, name, suffix, labels, **members):
        metadata = {"name": f"{name}-{suffix}", "namespace": manifests.NAMESPACE}
        return {"metadata": {**metadata, "labels": {"app": name, **labels}}, **members}


def tell(story):
    return Teller().tell(story)


def of(name, *events):
    """Gives each of the events, which are between commas too, that subject."""
    events = ", ".join(events).split(", ")
    return ", ".join(each if each == "soak" else f"{name} {each}" for each in events)


MEASURED = "errors passed, errors passed, soak"
CANARY = (
    "given, pods new 1 0, pods new 1 1, pods old 2 2",
    f"smoke passed, {MEASURED}, pods new 2 1, pods new 2 2, pods old 1 1",
    "load passed, pods new 3 2, pods new 3 3, pods old 0 0, stable, says Healthy",
)


def installed(name):
    return of(name, "hook PreSync old, secret old hunter22 a, budget, given old, pods old 3 3, pod")


def synced(name):
    first = "hook PreSync old gone, hook PreSync new, secret new hunter22 b"
    return of(name, first, *CANARY, "hook PostSync new, synced")


SET = ", ".join(
    [
        *("shop begin", *map(installed, SHOP.rollouts), "shop end, shop begin"),
        *(synced("staging"), "soak, shop gate passed", synced("east"), synced("west")),
        "shop says Healthy, shop exits 0, shop end",
    ]
)
SET_BACK = ", ".join(
    [
        SET.removesuffix(", shop end"),
        *(
            of(name, "given old, pods old 1 1, pods new 2 2, pods old 2 2, pods new 1 1")
            + f", {name} pods old 3 3, {name} pods new 0 0"
            for name in reversed(SHOP.rollouts)
        ),
        "shop says RolledBack recorded",
    ]
)
BYSTANDERS = (
    of("refused", "begin, given old, pods old 3 3, end, given new, says Degraded trafficRouting")
    + ", lost warns lost is not found"
)
ABORTED = (
    BYSTANDERS
    + ", "
    + of(
        "plain",
        "begin, given old, pods old 3 3, given, pods new 1 1, pods old 2 2",
        f"smoke passed, {MEASURED}, pods new 2 2, pods old 1 1, load held",
        "cleans load abort running",
        "pods old 2 2, pods new 1 1, pods old 3 3, pods new 0 0, says Degraded recorded, exits 1",
        "soak, cleans load abort done, cleans smoke abort done",
    )
)
FLAWED = of(
    "plain",
    "begin, given old, pods old 3 3, given, pods new 1 1, smoke failed, pods new 0 0",
    "says Degraded smoke finds a flaw in 1.1.0",
)
BLUE_AND_GREEN = of(
    "login",
    "begin, given old, pods old 3 3, selects active old, selects preview old",
    "given, pods new 1 0, pods new 1 1, selects preview new, errors passed, errors passed",
    "approval passed, pods new 3 1, pods new 3 3, selects active new, load passed, load passed",
    "stable, pods old 0 0, says Healthy, end",
)


def routed(name):
    return of(
        name,
        "begin, given old, pods old 3 3, selects stable old, selects canary old",
        "given, pods new 1 0, pods new 1 1, selects canary new, weight 33",
        f"smoke passed, {MEASURED}, pods new 2 2, weight 66, load passed, pods new 3 3",
        "weight 100, selects stable new, weight 0, stable, says Healthy, pods old 0 0, end",
    )


ABORT = Release(PLAIN, "1.1.0", ("1.0.0",), Ending.ABORTED, (0, "load"))
FLAW = Release(PLAIN, "1.1.0", ("1.0.0",), Ending.FLAWED, (0, "smoke"))
ROLLBACK = Release(SHOP, "1.1.0", ("1.0.0",) * 2, Ending.TAKEN_BACK)
STORIES = {
    "set": (SET, good_release(SHOP, "1.1.0")),
    "rollback": (SET_BACK, ROLLBACK),
    "abort": (ABORTED, ABORT),
    "flaw": (FLAWED, FLAW),
    "blue-green": (BLUE_AND_GREEN, good_release(LOGIN, "1.1.0")),
    **{name: (routed(name), good_release(app, "1.1.0")) for name, app in ROUTED.items()},
}


def verdict(story, release):
    """Returns all that the judge objects to."""
    story = story if story.startswith("refused") else f"{BYSTANDERS}, {story}"
    try:
        judge = tell(story)
    except Finding as finding:
        return str(finding)
    return "\n".join(filter(None, [judge.unfinished(release), *judge.outstanding([release])]))


@pytest.mark.parametrize("name", STORIES)
def test_a_right_release_passes(name):
    assert verdict(*STORIES[name]) == ""


def rows(name, subject, *changes):
    """In each change the events are the subject's, but for those that follow a `|`."""

    def events(text):
        own, _, others = text.partition("|")
        return ", ".join(filter(None, [own and of(subject, own.strip()), others.strip()]))

    return [(name, events(right), events(wrong), breach) for right, wrong, breach in changes]


# fmt: off
BREACHES = [
    *rows(
        "set", "east",
        ("load passed", "load failed", "promise 1: east 1.1.0: got more pods after it had failed"),
        ("pods new 1 1, pods old 2 2", "pods new 1 0", "promise 2: east 1.1.0: `smoke` was asked"),
        ("smoke passed", "smoke running", "`errors` was asked before its turn"),
        ("smoke passed", "smoke unexpected", "`smoke` was asked before its turn"),
        ("errors passed, soak", "soak", "got 2 pods, and earned 1"),
        ("errors passed, soak", "errors passed", "got 2 pods, and earned 1"),
        ("pods new 2 2, pods old 1 1", "pods new 2 1", "`load` was asked before its turn"),
        ("load passed", "load running", "got 3 pods, and earned 2"),
        ("load passed", "stable", "became stable without having run in full"),
        ("pods new 1 1", "pods new 1 0", "was left with 2 pods"),
        ("pods old 2 2", "pods old 3 3", "surged to 5 pods"),
        ("hook PreSync new", "hook PreSync new active", "before its PreSync hook had succeeded"),
        ("load passed", "hook PostSync new", "its PostSync hook ran before its pods"),
        ("load passed", "load running, load passed new again", "`load` of east 1.1.0 began twice"),
        ("pods new 3 3", "| west given", "promise 3: west: got 1.1.0 while east tried it"),
        ("load passed", "says Progressing", "promise 6: east is Progressing"),
        ("load passed", f"says Paused {'x' * 40000}", "promise 7: the status of Rollout east"),
        ("load passed", f"says Paused {manifests.SECRET}", "promise 8: a secret is in Rollout"),
        ("load passed", "event hunter22", "promise 8: a secret is in Event east"),
        ("load passed", "warns aHVudGVyMjI=", "promise 8: a secret is in Application east"),
        ("load passed", "says Healthy", "promise 9: Rollout east is green on 1.1.0"),
        ("load passed", "synced", "promise 9: Application east is green on 1.1.0"),
        ("load passed", "| shop says Healthy", "promise 9: ApplicationSet shop is green"),
        ("load passed", "| shop exits 0", "promise 9: `sluice status --wait` of shop is green"),
        ("pods new 1 1", "pods new 1 1 other", "promise 10: east: the pod template of 1.1.0 has"),
        ("load passed", "secret new hunter22 c", "promise 10: east: the token of 1.1.0 has"),
        ("secret new hunter22 b", "secret new other b", "the password that it looks up has"),
        ("load passed", "budget gone", "promise 10: PodDisruptionBudget east-budget was deleted"),
        ("load passed", "hook PreSync new gone, hook PreSync new", "east-PreSync ran twice"),
    ),
    *rows(
        "set", "shop",
        ("soak, gate passed", "gate passed", "`gate` was asked before its turn"),
        ("| staging load passed", "gate running", "`gate` was asked before its turn"),
        ("| staging hook PostSync new", "| staging hook PostSync new active", "`gate` was asked"),
        ("gate passed", "gate failed", "promise 3: east: got 1.1.0 before the gate had passed"),
        ("says Healthy", "says Halted", "promise 6: shop is Halted"),
        ("says Healthy", "says Halted why", "promise 2: must be Healthy, and is Halted"),
        ("exits 0", "exits 1", "promise 9: `sluice status --wait` of shop 1.1.0 failed"),
        *(
            ("exits 0, end", f"end | east {change}", "changed without a release")
            for change in (
                *("pods new 4 3", "pods new 3 3 gone", "pods next 0 0", "pod stopping", "pod gone"),
                *("secret new hunter22 c", "budget gone"),
                "hook PreSync new gone, east hook PreSync new",
            )
        ),
    ),
    *rows(
        "rollback", "shop",
        ("| east pods new 0 0", "| east pods new 1 1", "promise 3: staging: went back from 1.1.0"),
        ("says RolledBack recorded", "exits 0", "promise 9"),
        ("says RolledBack recorded", "says RollingBack recorded", "promise 4: must be RolledBack"),
        ("says RolledBack recorded", "says RolledBack why", "promise 4: the rollback is not rec"),
        ("| staging pods new 0 0", "| staging pods new 1 1", "promise 2: staging must run 1.0.0"),
    ),
    *rows(
        "abort", "plain",
        ("says Degraded recorded", "says Progressing recorded", "promise 4: must be Degraded"),
        ("says Degraded recorded", "says Degraded why", "promise 4: the abort is not recorded"),
        (
            "pods new 0 0, says Degraded recorded, exits 1, soak, cleans load abort done",
            "says Degraded recorded",
            "promise 1: the pods wait for a plugin's clean-up",
        ),
        ("cleans load abort done", "soak", "`load` of plain 1.1.0 is not followed to its end"),
        ("cleans smoke abort done", "soak", "`smoke` of plain 1.1.0 is not undone"),
        ("cleans smoke abort done", "cleans smoke terminate done", "is not undone"),
        (
            "exits 1",
            "given next, pods next 1 1, pods old 2 2, smoke passed next, errors passed next, "
            "errors passed next, soak, pods next 2 2, load running next",
            "`load` of plain 1.2.0 began during the clean-up of `load` of plain 1.1.0",
        ),
        ("| refused given new", "| refused given new, refused pods new 1 0", "promise 5: ReplicaS"),
        ("| refused says Degraded trafficRouting", "| refused says Degraded why", "promise 5: ref"),
        ("| lost warns lost is not found", "| lost warns error", "promise 6: lost must name"),
        ("| lost warns lost is not found", "| lost synced", "promise 9: Application lost is Heal"),
    ),
    *rows(
        "flaw", "plain",
        ("says Degraded smoke finds a flaw in 1.1.0", "says Degraded why", "promise 6: its mess"),
    ),
    *rows(
        "blue-green", "login",
        ("pods new 1 1, selects preview new", "pods new 1 0", "`errors` was asked before its turn"),
        ("errors passed, approval passed", "approval passed", "`approval` was asked before its"),
        ("approval passed", "approval held", "got 3 pods, and earned 1"),
        ("pods new 3 3, selects active new", "load passed", "`load` was asked before its turn"),
        ("load passed, stable", "stable", "became stable without having run in full"),
        ("pods new 3 3", "pods new 3 2", "promise 11: login 1.1.0: has 100% of the traffic, and 2"),
        ("pods new 1 1", "pods new 1 0", "promise 11: login 1.1.0: has the preview, and no pod"),
        ("selects active new", "soak", "promise 11: login 1.0.0: has 100% of the traffic, and 0"),
    ),
    *(
        row
        for router in ROUTED
        for row in rows(
            router, router,
            ("pods new 1 1", "pods new 1 0", "has 33% of the traffic, and 0 pods"),
            ("weight 33", "weight 66", "has 66% of the traffic, and 1 pods"),
            ("selects stable new", "soak", "1.0.0: has 100% of the traffic, and 0 pods"),
        )
    ),
    *rows(
        "gatewayAPI", "gatewayAPI",
        ("pods new 3 3", "pods new 3 3, pods next 1 0", "surged to 7 pods"),
        ("weight 66", "loses 2", "promise 11: a request failed: gatewayAPI: 503; the proxy was up"),
        ("weight 66", "loses 9", "The machine is too busy"),
    ),
]
# fmt: on


@pytest.mark.parametrize(
    ("name", "right", "wrong", "breach"), BREACHES, ids=[f"{r[0]}: {r[3]}" for r in BREACHES]
)
def test_a_breach_is_found(name, right, wrong, breach):
    story, release = STORIES[name]
    assert right in story
    assert breach in verdict(story.replace(right, wrong, 1), release)


def test_a_step_that_is_left_running_is_found():
    story = of("east", "hook PreSync new, given, pods new 1 1, smoke running")
    story = SET[: SET.index("east hook PreSync old gone")] + f"east hook PreSync old gone, {story}"
    release = Release(SHOP, "1.1.0", ("1.0.0",) * 2, Ending.CALLED_OFF, (1, "smoke"))
    found = verdict(f"{story}, shop cleans gate abort done", release)
    assert "`smoke` of east 1.1.0 has had no verdict and no clean-up" in found
    assert "`gate`" not in found
    assert "`gate` of shop 1.1.0 is not undone" in verdict(story, release)


def test_a_set_that_is_green_before_its_last_gate_is_found():
    lonely = App("shop", (("staging",),), "git")
    judge = tell(SET[: SET.index(", shop gate")])
    judge.facts.apps["shop"] = lonely
    judge.read(Entry(*Teller().says("shop", "Healthy"), 0))
    with pytest.raises(Finding, match=r"promise 9: .* whose gate has not passed"):
        judge.check()


def test_a_secret_in_a_log_or_an_argument_is_found():
    judge = tell(SET)
    judge.check_discreet("helm template shop", "the arguments")
    for secret in (manifests.SECRET, "hunter22"):
        with pytest.raises(Finding, match="promise 8: a secret is in the arguments"):
            judge.check_discreet(f"helm --password={secret}", "the arguments")


def test_a_sanitizers_report_is_found():
    check_no_report("info  the word Sanitizer\n")
    for report in (
        "==1==ERROR: LeakSanitizer",
        "WARNING: ThreadSanitizer",
        "a.c:1: runtime error: ",
    ):
        with pytest.raises(Finding):
            check_no_report(f"info  plugin web: {report}\n")


LEVEL = Footprint(1000, 9000, 100, 30, 12, 6, 10)


@pytest.mark.parametrize("figure", vars(LEVEL))
def test_growth_is_found(figure):
    factor = 1.6 if figure == "grpc_threads" else 1.12
    grown = replace(LEVEL, **{figure: round(getattr(LEVEL, figure) * factor)})
    assert figure in check_level([LEVEL] * 5 + [grown], sanitized=False)
    with pytest.raises(Finding, match=f"promise 7: the controller's {figure} grew"):
        check_level([LEVEL] * 4 + [grown] * 2, sanitized=False)


def test_endless_writes_are_found():
    check_silence(iter([["create an event"], []]).__next__)
    with pytest.raises(Finding, match="promise 7: the controller goes on writing"):
        check_silence(lambda: ["patch a status"])


def test_kinds_are_counted_from_the_history():
    def kinds(name, right="", wrong=""):
        story, release = STORIES[name]
        return set(tell(story.replace(right, wrong)).kinds([release]))

    common = {"good", "canary", "from git", "awaited by a pipeline"}
    assert kinds("set") == {*common, "of a chart with random values and hooks"}
    assert "with a long clean-up" in kinds("abort")
    assert "with a long clean-up" not in kinds("abort", "exits 1, soak", "exits 1")
    assert kinds("nginx") == {"good", "nginx"}
    unrouted = tell(of("nginx", "begin, given old, pods old 3 3"))
    assert "nginx" not in unrouted.kinds([STORIES["nginx"][1]])


@pytest.mark.parametrize("missing", KINDS)
def test_a_run_fails_without_one_of_its_kinds(missing):
    counts = Counter(KINDS)
    check_came_about(KINDS, counts, "kinds")
    counts[missing] = 0
    with pytest.raises(Finding, match=f"no evidence of these kinds: {missing}$"):
        check_came_about(KINDS, counts, "kinds")


@pytest.mark.parametrize(("releases", "apps"), [(8, 8), (20, 10), (100, 50), (500, 50)])
def test_each_seed_deals_every_ending_and_every_fault(releases, apps):
    rates = {plot.CONTROLLER_KILLED: 4, "rare": 0.01}
    for seed in range(30):
        rounds = plot.deal(random.Random(seed), releases, plot.cast(apps), rates)
        dealt = [each for round_ in rounds for each in round_.releases]
        assert len(dealt) == releases
        assert {each.ending for each in dealt} == set(Ending)
        assert {fault for round_ in rounds for _, fault in round_.faults} == set(rates)
