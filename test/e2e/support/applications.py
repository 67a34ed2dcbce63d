"""Applications, and the small objects that their tests deploy."""

import textwrap

import yaml

from .git_servers import Origin

IN_CLUSTER = "https://kubernetes.default.svc"
CASCADE = "resources-finalizer.argocd.argoproj.io"
AUTOMATED = {"prune": True, "selfHeal": True}
NO_RETRY = {"retry": {"limit": 0}}


class Manifests(Origin):
    """A Git repository whose every commit replaces all of its files."""

    def publish(self, *objects, files=None):
        """The objects go in one file. files maps paths to text or to an object."""
        self.git("rm", "-r", "--quiet", "--ignore-unmatch", ".")
        for name, body in {"all.yaml": yaml.safe_dump_all(objects), **(files or {})}.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(
                textwrap.dedent(body) if isinstance(body, str) else yaml.safe_dump(body)
            )
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Publish")
        return self.git("rev-parse", "HEAD")

    def source(self, path=".", **more):
        return {"repoURL": self.folder.as_uri(), "path": path, **more}


def application(name, namespace, source, *, automated=AUTOMATED, options=(), cluster=None, **spec):
    """source is one source or a list. spec's syncPolicy is merged with automated and options."""
    policy = {"automated": automated, "syncOptions": list(options) or None}
    policy = {k: v for k, v in policy.items() if v is not None} | spec.pop("syncPolicy", {})
    where = {"name": cluster} if cluster else {"server": IN_CLUSTER}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "finalizers": [CASCADE]},
        "spec": {
            "sources" if isinstance(source, list) else "source": source,
            "destination": {**where, "namespace": namespace},
            "syncPolicy": policy,
            **spec,
        },
    }


def settled(kube, name, revision=None, sync="Synced", health="Healthy", phase="Succeeded"):
    """Waits until no operation runs and the status is as given; None is anything."""
    __tracebackhide__ = True

    def is_settled(app):
        status = app["status"]
        assert "operation" not in app, status
        assert revision in (None, status["sync"].get("revision")), status
        assert sync in (None, status["sync"]["status"]), status
        assert health in (None, status["health"]["status"]), status
        assert phase in (None, status.get("operationState", {}).get("phase")), status
        return True

    return kube.wait_for("Application", name, is_settled)


def set_version(kube, version, name="web"):
    kube.patch("Application", name, {"spec": {"source": {"targetRevision": version}}})


def conditions(app):
    return {each["type"]: each["message"] for each in app["status"].get("conditions", [])}


def condition(kube, name, kind, containing=""):
    """Waits for a condition, and returns its message."""
    __tracebackhide__ = True
    app = kube.wait_for("Application", name, lambda app: containing in conditions(app)[kind])
    return conditions(app)[kind]


def refresh(kube, name):
    """Makes the controller look at the source now, and waits until it has."""
    key = "argocd.argoproj.io/refresh"
    kube.patch("Application", name, {"metadata": {"annotations": {key: "normal"}}})
    kube.wait_for("Application", name, lambda a: key not in a["metadata"].get("annotations", {}))


def _object(api_version, kind, name, marks, **rest):
    annotations = {f"argocd.argoproj.io/{k.replace('_', '-')}": str(v) for k, v in marks.items()}
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def _pod(name, image, pod, **spec):
    annotations = {f"sandbox.sluice.dev/{key}": str(value) for key, value in (pod or {}).items()}
    return {
        "metadata": {"labels": {"app": name}, "annotations": annotations},
        "spec": {"containers": [{"name": "main", "image": image}], **spec},
    }


def config_map(name, data=None, **marks):
    """Here and below, marks are annotations: sync_wave=1 is argocd.argoproj.io/sync-wave."""
    return _object("v1", "ConfigMap", name, marks, data=data or {})


def service(name, **marks):
    spec = {"selector": {"app": name}, "ports": [{"port": 80}]}
    return _object("v1", "Service", name, marks, spec=spec)


def deployment(name, image="web:1", replicas=1, pod=None, **marks):
    selector = {"matchLabels": {"app": name}}
    spec = {"replicas": replicas, "selector": selector, "template": _pod(name, image, pod)}
    return _object("apps/v1", "Deployment", name, marks, spec=spec)


def job(name, pod=None, image="job:1", **marks):
    spec = {"backoffLimit": 0, "template": _pod(name, image, pod, restartPolicy="Never")}
    return _object("batch/v1", "Job", name, marks, spec=spec)


def custom_kind(group, properties, kind="Boat"):
    """A CRD whose spec has these properties."""
    spec = {"type": "object", "properties": properties}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def release(kube, repo, *objects, **status):
    """Publishes the objects, and waits until the Application "web" has settled on them."""
    __tracebackhide__ = True
    commit = repo.publish(*objects)
    refresh(kube, "web")
    return settled(kube, "web", commit, **status)


def assert_quiet_after_restart(kube, controller):
    """The Application "web" is compared anew, is Synced, and no other object is written."""
    __tracebackhide__ = True
    controller.settle("Application")
    before = len(controller.writes())
    controller.restart()
    refresh(kube, "web")
    controller.settle("Application")
    settled(kube, "web", health=None)
    assert set(controller.writes()[before:]) <= {"patch applications web"}
