"""Which pods there are, and what the simulated kubelet does with them."""

from ..rollouts import live_pods
from ..waiting import wait_for


def pods(kube, name, image=None):
    """Returns the image of each of a workload's pods, by UID."""
    found = {
        pod["metadata"]["uid"]: pod["spec"]["containers"][0]["image"]
        for pod in live_pods(kube, name)
    }
    return {uid: each for uid, each in found.items() if image in (None, each)}


def wait_for_pods(kube, name, *images):
    """Returns pods() once there is one for each of the images, and no other."""

    def matching():
        found = pods(kube, name)
        assert sorted(found.values()) == sorted(images), found
        return found

    return wait_for(matching, f"the pods of {kube.namespace}/{name} to be {images}")


def check_kept(kube, name, before, image):
    """Waits until both pods run the image. Fails unless those that ran it before are among them."""
    after = wait_for_pods(kube, name, image, image)
    kept = {uid for uid, each in before.items() if each == image}
    assert kept, f"no pod ran {image} before"
    assert kept <= after.keys(), f"a pod of {kube.namespace}/{name} was replaced"


def steer(kube, name, annotation, value):
    """Sets a sandbox annotation on a workload's pods."""
    patch = {"metadata": {"annotations": {f"sandbox.sluice.dev/{annotation}": value}}}
    for pod in live_pods(kube, name):
        kube.patch("Pod", pod["metadata"]["name"], patch)


def ready_pods_until(kube, name, condition):
    """Makes a workload's pods ready as they appear, until the condition is true."""

    def step():
        steer(kube, name, "ready", "true")
        return condition()

    wait_for(step, f"{kube.namespace}/{name} to finish with its pods ready")
