"""Looking at a Rollout's pods, and changing it as people do."""

from collections import Counter

HASH = "rollouts-pod-template-hash"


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


def healthy(kube, manifest):
    """Applies a Rollout, and returns it once it is Healthy."""
    return kube.wait_for("Rollout", kube.apply(manifest)["metadata"]["name"], phase="Healthy")
