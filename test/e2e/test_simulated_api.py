"""The simulator's API server answers as the real one does.

Each request goes to both, and the answers must agree but for UIDs, versions and times, which
must correspond, and for the defaults of built-in kinds. So must all that a watch has seen.
"""

import itertools
import json
import subprocess
from contextlib import ExitStack

import pytest

from sluice_sandbox import SLUICE_CRDS, Sandbox
from support import BUILD

SIM = BUILD / "test/sim"
ARGO = "argoproj.io/v1alpha1"
BUILT_IN = {"ConfigMap": "v1", "Secret": "v1", "ReplicaSet": "apps/v1"}
MANY_DEFAULTS = ("Deployment", "Job", "Service")
TIMES = ("creationTimestamp", "deletionTimestamp")


@pytest.fixture(scope="module")
def sandbox():
    """The scripts hold the writes of the simulator's own ReplicaSet controller and collector."""
    with Sandbox([SLUICE_CRDS], bare=True) as started:
        yield started


def without_empty(value):
    """What Go's omitempty leaves of a built-in kind."""
    if not isinstance(value, dict):
        return value
    members = ((key, without_empty(member)) for key, member in value.items())
    return {key: member for key, member in members if member}


def within(value, model):
    """The value without the members that the model lacks."""
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: within(member, model[key]) for key, member in value.items() if key in model}
    if isinstance(value, list) and isinstance(model, list) and len(value) == len(model):
        return list(map(within, value, model))
    return value


def essence(obj, kind):
    """An object without what the two servers cannot agree on."""
    obj = json.loads(json.dumps(obj))
    metadata = obj["metadata"]
    metadata.pop("managedFields", None)
    metadata.pop("deletionGracePeriodSeconds", None)
    metadata.update({key: "some time" for key in TIMES if key in metadata})
    obj.pop("apiVersion", None)  # lists of built-in kinds leave these out
    obj.pop("kind", None)
    if kind == "ReplicaSet":
        template = obj["spec"]["template"]
        template["spec"] = [(c["name"], c["image"]) for c in template["spec"]["containers"]]
    if kind == "Secret":
        obj.setdefault("type", "Opaque")
    return without_empty(obj) if kind in BUILT_IN else obj


class Twins:
    """Both servers. Callers see the simulated one's UIDs and versions."""

    def __init__(self, simulated, real, kube):
        self._simulated, self._real, self._kube = simulated, real, kube
        self._real_ids = {}
        self._watch_from = {}  # by kind

    def send(self, verb, kind, name=None, body=None, **more):
        """Returns the object, or the name of the errno that the controller would get."""
        request = {"verb": verb, "kind": kind, "name": name, "body": body, **more}
        request = {k: v for k, v in request.items() if v is not None}
        request["namespace"] = self._kube.namespace
        if kind not in self._watch_from:
            listing = self._kube.request("GET", self._kube.path(kind))
            self._watch_from[kind] = listing["metadata"]["resourceVersion"]
        simulated = self._ask(self._simulated, request)
        real = self._ask(self._real, self._translate(request))
        context = f"{request}\nsimulated: {simulated}\nreal: {real}"

        assert simulated.get("error") == real.get("error"), context
        if "error" in real:
            return real["error"]
        simulated, real = simulated["body"], real["body"]
        if verb == "delete" and "deletionTimestamp" not in real.get("metadata", {}):
            assert simulated["kind"] == "Status", context
        elif "items" in real:
            items = sorted(simulated["items"], key=lambda item: item["metadata"]["name"])
            for pair in zip(items, real["items"], strict=True):
                self._compare(*pair, kind, context)
        else:
            self._compare(simulated, real, kind, context, learn=not more.get("dryRun"))
        return simulated

    def compare_watches(self):
        for kind, version in self._watch_from.items():
            watch = {"verb": "get", "kind": kind, "query": {"watch": "1", "resourceVersion": "0"}}
            events = self._ask(self._simulated, watch)["body"]["events"]
            changes = self._kube.changes(self._kube.path(kind), version, timeout=60)
            for event, (type_, obj) in zip(
                events, itertools.islice(changes, len(events)), strict=True
            ):
                context = f"simulated: {event}\nreal: {type_} {obj}"
                assert event["type"] == type_, context
                self._compare(event["object"], obj, kind, context)
            changes.close()
            self.send("get", kind)

    @staticmethod
    def _ask(relay, request):
        print(json.dumps(request), file=relay.stdin, flush=True)
        return json.loads(relay.stdout.readline())

    def _compare(self, simulated, real, kind, context, learn=True):
        simulated, real = essence(simulated, kind), essence(real, kind)
        if kind in MANY_DEFAULTS:
            real = within(real, simulated)
        for key in ("uid", "resourceVersion"):
            ours, theirs = simulated["metadata"].pop(key, None), real["metadata"].pop(key, None)
            if learn and ours not in self._real_ids:
                assert theirs not in self._real_ids.values(), f"no new {key}: {context}"
                self._real_ids[ours] = theirs
            assert self._real_ids.get(ours, theirs) == theirs, f"a new {key}: {context}"
        assert self._translate(simulated) == real, context

    def _translate(self, value, is_id=False):
        if isinstance(value, list):
            return [self._translate(element) for element in value]
        if not isinstance(value, dict):
            return self._real_ids.get(value, value) if is_id else value
        tests_id = value.get("path") in ("/metadata/uid", "/metadata/resourceVersion")
        ids = ("value",) if tests_id else ("uid", "resourceVersion")
        return {key: self._translate(member, key in ids) for key, member in value.items()}


@pytest.fixture
def twins(sandbox, kube):
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        relays = [
            stack.enter_context(subprocess.Popen([SIM / "sim_relay", *arguments], **pipes))
            for arguments in ([], [sandbox.cluster.kubeconfig])
        ]
        both = Twins(*relays, kube)
        yield both
        both.compare_watches()
    assert [relay.returncode for relay in relays] == [0, 0]


@pytest.mark.parametrize(
    ("scenario", "seed"), [("canary", 2), ("canary", 3), ("chart", 1), ("chart", 2), ("story", 1)]
)
def test_a_recorded_run(twins, namespace, scenario, seed):
    command = [SIM / "sim", f"--scenario={scenario}", f"--seed={seed}", "--record"]
    script = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    requests = map(json.loads, script.replace("shop", namespace).splitlines())
    # The rest are polls, and the lists that begin watches.
    requests = [request for request in requests if request.get("name") or "body" in request]
    assert {"Rollout", "ReplicaSet"} <= {request["kind"] for request in requests}
    for request in requests:
        twins.send(**request)


def manifest(kind, text="one", **metadata):
    """An object named "it", and different for each text."""
    template = {
        "metadata": {"labels": {"app": "it"}},
        "spec": {"containers": [{"name": "c", "image": text}]},
    }
    workload = {"replicas": 1, "selector": {"matchLabels": {"app": "it"}}, "template": template}
    content = {
        "ConfigMap": {"data": {"text": text}},
        "Application": {"spec": {"project": text, "destination": {"name": "in-cluster"}}},
    }.get(kind, {"spec": workload})
    metadata = {"name": "it", **metadata}
    return {"apiVersion": BUILT_IN.get(kind, ARGO), "kind": kind, "metadata": metadata, **content}


def identity(obj):
    return {key: obj["metadata"][key] for key in ("uid", "resourceVersion")}


# With and without a generation, a status subresource and a Go type.
every_sort = pytest.mark.parametrize("kind", ["Rollout", "Application", "ReplicaSet", "ConfigMap"])


@every_sort
def test_a_stale_version_conflicts(twins, kind):
    first = twins.send("create", kind, body=manifest(kind))
    stale = first["metadata"]["resourceVersion"]
    assert twins.send("create", kind, body=manifest(kind)) == "EEXIST"
    twins.send("merge", kind, "it", manifest(kind, "two", resourceVersion=stale))

    for verb in ("merge", "replace", "apply"):
        body = manifest(kind, "three", resourceVersion=stale)
        assert twins.send(verb, kind, "it", body) == "ESTALE"
    test = {"op": "test", "path": "/metadata/resourceVersion", "value": stale}
    assert twins.send("json", kind, "it", [test]) == "ESTALE"
    assert twins.send("delete", kind, "it", {"preconditions": identity(first)}) == "ESTALE"


@every_sort
def test_a_recreated_object_is_another(twins, kind):
    old = identity(twins.send("create", kind, body=manifest(kind)))
    twins.send("delete", kind, "it", {"preconditions": old})
    for verb in ("get", "merge", "delete"):
        assert twins.send(verb, kind, "it", None if verb == "get" else {}) == "ENOENT"
    assert twins.send("apply", kind, "it", manifest(kind, uid=old["uid"])) == "ESTALE"

    twins.send("apply", kind, "it", manifest(kind, resourceVersion="1"))
    test = {"op": "test", "path": "/metadata/uid", "value": old["uid"]}
    assert twins.send("json", kind, "it", [test]) == "ESTALE"
    assert twins.send("delete", kind, "it", {"preconditions": {"uid": old["uid"]}}) == "ESTALE"
    assert twins.send("merge", kind, "it", {"metadata": old}) == "ESTALE"
    assert twins.send("merge", kind, "it", {"metadata": {"uid": old["uid"]}}) == "EINVAL"
    assert twins.send("apply", kind, "it", manifest(kind, resourceVersion="1")) == "ESTALE"


@every_sort
def test_what_changes_nothing_makes_no_version(twins, kind):
    twins.send("apply", kind, "it", manifest(kind, "none"), dryRun=True)
    made = twins.send("apply", kind, "it", manifest(kind))
    twins.send("apply", kind, "it", manifest(kind, "two"), dryRun=True)
    twins.send("delete", kind, "it", {}, dryRun=True)
    for verb, body in (
        ("apply", manifest(kind)),
        ("merge", manifest(kind)),
        ("merge", {"metadata": {"labels": {"absent": None}}}),
        ("json", []),
    ):
        assert identity(twins.send(verb, kind, "it", body)) == identity(made)


@pytest.mark.parametrize(
    ("kind", "status", "generations"),
    [
        ("Rollout", {"replicas": 3}, [1, 1, 1, 2]),
        ("ReplicaSet", {"replicas": 3}, [1, 1, 1, 2]),
        ("Application", {"sourceType": "Helm"}, [1, 2, 2, 3]),
    ],
)
def test_status_and_generation(twins, kind, status, generations):
    twins.send("create", kind, body=manifest(kind))
    seen = [
        twins.send("merge", kind, "it", {"metadata": {"annotations": {"a": "b"}}}),
        twins.send("merge", kind, "it", {"status": status}),
    ]
    twins.send(
        "merge", kind, "it", manifest(kind, "two") | {"status": status}, subresource="status"
    )
    seen += [twins.send("get", kind, "it"), twins.send("merge", kind, "it", manifest(kind, "two"))]
    assert [obj["metadata"]["generation"] for obj in seen] == generations
    twins.send("create", kind, body=manifest(kind, name="other") | {"status": status})


@every_sort
def test_patches(twins, kind):
    def operate(op, path, **value):
        return twins.send("json", kind, "it", [{"op": op, "path": f"/metadata/{path}", **value}])

    twins.send("create", kind, body=manifest(kind, labels={"a": "1", "b": "2"}))
    twins.send("merge", kind, "it", {"metadata": {"labels": {"a": None, "c": "3"}}})
    operate("add", "labels/x.test~1d", value="4")
    operate("replace", "labels/b", value="5")
    assert operate("remove", "labels/c")["metadata"]["labels"] == {"b": "5", "x.test/d": "4"}
    assert operate("remove", "labels/c") == "ESTALE"
    assert operate("add", "annotations/a", value="1") == "ESTALE"
    operate("add", "finalizers", value=["x.test/a"])
    operate("add", "finalizers/-", value="x.test/c")
    operate("add", "finalizers/1", value="x.test/b")
    assert operate("remove", "finalizers/0")["metadata"]["finalizers"] == ["x.test/b", "x.test/c"]
    operate("remove", "finalizers")


@every_sort
def test_an_apply_removes_only_what_it_had_set(twins, kind):
    twins.send("apply", kind, "it", manifest(kind, labels={"kept": "1", "dropped": "1"}))
    twins.send("merge", kind, "it", manifest(kind, "drift", labels={"theirs": "1"}))
    applied = twins.send("apply", kind, "it", manifest(kind, labels={"kept": "2"}))
    assert applied["metadata"]["labels"] == {"kept": "2", "theirs": "1"}
    applied = twins.send("apply", kind, "it", manifest(kind))
    assert applied["metadata"]["labels"] == {"theirs": "1"}


@every_sort
def test_finalizers_hold_a_deletion(twins, kind):
    def set_finalizers(*names):
        return twins.send("merge", kind, "it", {"metadata": {"finalizers": names}})

    twins.send("create", kind, body=manifest(kind, finalizers=["x.test/a"]))
    first = twins.send("delete", kind, "it", {"propagationPolicy": "Foreground"})
    assert first["metadata"]["finalizers"] == ["x.test/a", "foregroundDeletion"]
    again = twins.send("delete", kind, "it", {"propagationPolicy": "Foreground"})
    assert identity(again) == identity(first)
    twins.send("delete", kind, "it", {"propagationPolicy": "Background"})
    assert twins.send("create", kind, body=manifest(kind)) == "EEXIST"
    assert set_finalizers("x.test/a", "x.test/b") == "EINVAL"
    twins.send("apply", kind, "it", manifest(kind, "two"))
    set_finalizers()
    assert twins.send("get", kind, "it") == "ENOENT"
