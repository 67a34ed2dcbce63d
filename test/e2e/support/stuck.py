"""A bad night: ten releases that are stuck in ten ways, among 200 Applications.

Each way is a set of that name, with the Applications WAY-staging and WAY-production in two waves.
The others are Healthy: the set "fleet", and Applications of no set. Tests need the apply role.
"""

import json
import socket
from contextlib import contextmanager

from sluice_sandbox.testing import plugin_step, rollout, secret, wait_for

from .applications import Manifests, application, config_map, container, deployment, job
from .waves import application_set, step

# What the status of each way's set comes to say.
CAUSES = {
    "image": "web:1.1.0-error",
    "crash": "CrashLoopBackOff, exit code 3",
    "probe": "readiness probe",
    "quota": "exceeded quota",
    "admission": "violates PodSecurity",
    "hook": "migrate:1.1.0-error",
    "plugin": "answered 503",
    "metric": "the value 0.37",
    "window": "year-end freeze",
    "dead-cluster": "cannot reach the API server",
}


def _first(way):
    return [rollout(way, replicas=1) if way in ("crash", "plugin", "metric") else deployment(way)]


def _second(way, kube, server):
    image = "web:1.1.0"
    if way == "image":
        return [deployment(way, f"{image}-error")]
    if way == "crash":
        workload = rollout(way, image=image, replicas=1, steps=[{"setWeight": 50}])
        container(workload)["command"] = ["sh", "-c", "exit 3"]
        return [workload]
    if way == "probe":
        workload = deployment(way, image)
        container(workload)["readinessProbe"] = {"exec": {"command": ["false"]}, "periodSeconds": 1}
        return [workload]
    if way == "hook":
        return [job("migrate", image="migrate:1.1.0-error", hook="PreSync"), deployment(way, image)]
    if way == "plugin":
        check = plugin_step("webhook", {"url": server.reply("/approve", status=503)})
        return [rollout(way, image=image, replicas=1, steps=[check])]
    if way == "metric":
        web = {"url": server.reply("/errors", body='{"rate": 0.37}'), "jsonPath": "{$.rate}"}
        metric = {"name": "errors", "successCondition": "result < 0.05", "provider": {"web": web}}
        check = kube.within(f"{kube.namespace}-metric").analysis(metric)
        return [rollout(way, image=image, replicas=1, steps=[check])]
    return [deployment(way, image)]


def _set(name, elements, source, destination, waves, project="default"):
    generator = {"list": {"elements": elements}}
    made = application_set(generator, source, destination, [step(wave) for wave in waves])
    made["metadata"]["name"] = name
    made["spec"]["template"]["spec"]["project"] = project
    return made


def _set_of(way, repo, home):
    cluster = "dead" if way == "dead-cluster" else "in-cluster"
    elements = [
        {"name": f"{way}-{wave}", "values": {"wave": wave, "cluster": where, "namespace": into}}
        for wave, where, into in [
            ("staging", cluster, f"{home}-{way}"),
            ("production", "in-cluster", home),
        ]
    ]
    destination = {"name": "{{values.cluster}}", "namespace": "{{values.namespace}}"}
    source = repo.source(way, targetRevision="1.0.0")
    project = "frozen" if way == "window" else "default"
    return _set(way, elements, source, destination, ["staging", "production"], project)


def _project(**spec):
    everything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": {"name": "frozen"},
        "spec": everything | spec,
    }


def _close_the_doors(kube):
    """The sandbox has no quota controller, so the quota's status is written here."""
    home = kube.namespace
    tight, pods = kube.within(f"{home}-quota"), {"pods": "1"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "pods"}}
    made = tight.create(quota | {"spec": {"hard": pods}})
    path = tight.path("ResourceQuota", "pods") + "/status"
    tight.request("PUT", path, made | {"status": {"hard": pods, "used": pods}})

    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kube.patch("Namespace", f"{home}-admission", {"metadata": {"labels": labels}})

    window = {"kind": "deny", "schedule": "* * * * *", "duration": "24h", "applications": ["*"]}
    kube.apply(_project(syncWindows=[window | {"description": CAUSES["window"]}]))


def _wait_for_sets(kube, expected):
    def reached():
        statuses = {s["metadata"]["name"]: s.get("status", {}) for s in kube.list("ApplicationSet")}
        said = {name: statuses[name].get("release", {}).get("message", "") for name in expected}
        behind = {name: said[name] for name, words in expected.items() if words not in said[name]}
        if behind:
            raise AssertionError(behind)
        return True

    wait_for(reached, "the sets", 300)


@contextmanager
def ten_ways(kube, controller, http_server, folder, applications=200):
    """Starts the controller, and enters once each set's status has its words of CAUSES."""
    home = kube.namespace
    for way in CAUSES:
        kube.create_namespace(f"{home}-{way}")
    calm = [f"app-{number:03}" for number in range(applications - 2 * len(CAUSES))]
    alone, fleet = calm[: len(calm) // 3], calm[len(calm) // 3 :]

    repo = Manifests(folder)
    quiet = {f"{name}/settings.yaml": config_map(name) for name in calm}
    for version, objects in [("1.0.0", _first), ("1.1.0", lambda w: _second(w, kube, http_server))]:
        files = {f"{w}/{i}.yaml": each for w in CAUSES for i, each in enumerate(objects(w))}
        repo.publish(files=quiet | files)
        repo.git("tag", version)

    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # and never listens
        cluster = secret("dead", "cluster", config=json.dumps({"bearerToken": "unused"}))
        server = f"https://127.0.0.1:{dead.getsockname()[1]}"
        cluster["stringData"] |= {"name": "dead", "server": server}
        kube.apply(cluster)
        kube.apply(_project())
        controller.start()

        for way in CAUSES:
            kube.apply(_set_of(way, repo, home))
        alive = [way for way in CAUSES if way != "dead-cluster"]
        _wait_for_sets(kube, dict.fromkeys(alive, "released"))
        _close_the_doors(kube)
        newer = {"spec": {"template": {"spec": {"source": {"targetRevision": "1.1.0"}}}}}
        for way in alive:
            kube.patch("ApplicationSet", way, newer)

        for name in alone:
            kube.apply(application(name, home, repo.source(name, targetRevision="1.0.0")))
        elements = [{"name": name, "values": {"wave": "all"}} for name in fleet]
        source = repo.source("{{name}}", targetRevision="1.0.0")
        here = {"name": "in-cluster", "namespace": home}
        kube.apply(_set("fleet", elements, source, here, ["all"]))
        _wait_for_sets(kube, {"fleet": "released", **CAUSES})
        for name in alone:
            kube.wait_for(
                "Application", name, lambda a: a["status"]["health"]["status"] == "Healthy"
            )
        yield
