"""Rollouts as Argo Rollouts leaves them, with hashes that Sluice would never compute."""

import time
from copy import deepcopy

from .manifests import rollout
from .rollouts import HASH, pod_uids
from .waiting import wait_for

REVISION = "rollout.argoproj.io/revision"


def now(suffix="Z"):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime()) + suffix


def owned_by(owner, name, labels, revision):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return {
        "name": name,
        "labels": labels,
        "annotations": {REVISION: str(revision)},
        "ownerReferences": [{**reference, "controller": True, "blockOwnerDeletion": True}],
    }


def leave(kube, name, counts, steps, options=None, **status):
    """Makes a Rollout whose revisions have these counts of pods. The first is stable.

    options are those of rollout().
    """
    manifest = rollout(name, steps=steps, **{"replicas": sum(counts), **(options or {})})
    # A quantity that the API server spells differently. Only it tells the revisions apart.
    container = manifest["spec"]["template"]["spec"]["containers"][0]
    container["resources"] = {"requests": {"cpu": f"0.{len(counts)}"}}
    owner = kube.create(manifest)
    for revision, count in enumerate(counts, 1):
        template = deepcopy(manifest["spec"]["template"])
        template["spec"]["containers"][0]["resources"]["requests"]["cpu"] = f"{revision}00m"
        labels = template["metadata"]["labels"] = {"app": name, HASH: f"old{revision}"}
        spec = {"replicas": count, "selector": {"matchLabels": labels}, "template": template}
        metadata = owned_by(owner, f"{name}-old{revision}", labels, revision)
        kube.create(
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}
        )
    known = {"observedGeneration": "1", "currentStepHash": "other", "stableRS": "old1"}
    status = {**known, "currentPodHash": f"old{len(counts)}", **status}
    kube.patch("Rollout", name, {"status": status}, subresource="status")
    wait_for(lambda: len(pod_uids(kube, name)) == sum(counts))
    return owner
