"""Looking at a Rollout's pods, and changing it as people do."""

from collections import Counter

HASH = "rollouts-pod-template-hash"
HALF_THEN_PAUSE = [{"setWeight": 50}, {"pause": {}}]


def live_pods(kube, name="web"):
    pods = kube.list("Pod", labels=f"app={name}")
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def pod_uids(kube, name="web"):
    return {pod["metadata"]["uid"] for pod in live_pods(kube, name)}


def images(kube, name="web"):
    """Returns how many pods run each image."""
    return Counter(pod["spec"]["containers"][0]["image"] for pod in live_pods(kube, name))


def set_image(kube, image, name="web", kind="Rollout"):
    containers = [{"name": "main", "image": image}]
    kube.patch(kind, name, {"spec": {"template": {"spec": {"containers": containers}}}})


def take_template_from_deployment(kube, manifest, replicas=0, **reference):
    """Moves a Rollout's template and selector to a new Deployment. Returns the Rollout."""
    name = manifest["metadata"]["name"]
    pods = {key: manifest["spec"].pop(key) for key in ("selector", "template")}
    kind = {"apiVersion": "apps/v1", "kind": "Deployment"}
    kube.apply({**kind, "metadata": {"name": name}, "spec": {"replicas": replicas, **pods}})
    manifest["spec"]["workloadRef"] = {**kind, "name": name, **reference}
    return manifest


def healthy(kube, manifest):
    """Applies a Rollout, and returns it once it is Healthy."""
    return kube.wait_for("Rollout", kube.apply(manifest)["metadata"]["name"], phase="Healthy")
