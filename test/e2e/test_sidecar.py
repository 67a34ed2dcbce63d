"""The overlay that runs a Python plugin beside the controller, and the role for plugins."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from sluice_sandbox import run
from support import CHECKOUT, SLUICE, identity, wait_for
from support.pod import UNSHARE, require_mount_namespaces
from support.releases import release, wait_for_message, wait_until_released

TOKEN = "var/run/secrets/kubernetes.io/serviceaccount/token"


def build(folder):
    documents = yaml.safe_load_all(run("kustomize", "build", CHECKOUT / folder))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def files_of(kube, source, token):
    """Returns what the kubelet would put in a volume, or in one source of a projected volume."""
    if "projected" in source:
        parts = (files_of(kube, each, token) for each in source["projected"]["sources"])
        return {name: text for part in parts for name, text in part.items()}
    if "configMap" in source:
        return kube.wait_for("ConfigMap", source["configMap"]["name"])["data"]
    if "serviceAccountToken" in source:
        return {source["serviceAccountToken"]["path"]: token}
    items = source.get("downwardAPI", {}).get("items", [])
    assert all(item["fieldRef"]["fieldPath"] == "metadata.namespace" for item in items)
    return {item["path"]: kube.namespace for item in items}


def with_mounts(container, volumes, *argv):
    """Returns a command that runs argv with the container's volumes. The programs are in /tmp."""
    lines = [f"mount -n -t tmpfs none {folder}" for folder in ("/run", "/var/cache", "/srv")]
    for mount in container["volumeMounts"]:
        if (path := mount["mountPath"]) != "/tmp":
            source = shlex.quote(str(volumes / mount["name"]))
            lines += [f"mkdir -p {path}", f"mount -n --bind {source} {path}"]
    lines.append('exec setpriv --bounding-set=-all --inh-caps=-all --no-new-privs "$@"')
    return [*UNSHARE, "sh", "-ec", "\n".join(lines), "enter", *argv]


def test_the_overlays_sidecar_gates_a_release_without_the_token(
    sandbox, kube, controller, tmp_path
):
    require_mount_namespaces()
    objects = build("sample-plugins/python-sidecar")
    for (kind, name), each in objects.items():
        if kind == "ConfigMap":
            kube.apply({**each, "metadata": {"name": name}})
    authority = {"ca.crt": Path(sandbox.cluster.certificate).read_text()}
    root = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kube-root-ca.crt"}}
    if not kube.find("ConfigMap", "kube-root-ca.crt"):
        kube.apply({**root, "data": authority})
    level = "pod-security.kubernetes.io/enforce"
    sandbox.cluster.kubectl("label", "namespace", kube.namespace, f"{level}=restricted")
    template = objects["Deployment", "sluice"]["spec"]["template"]["spec"]
    # As the API server admits it, which is when a token would be added to every container.
    pod = kube.create({**root, "kind": "Pod", "metadata": {"name": "sluice"}, "spec": template})
    sandbox.cluster.kubectl("label", "namespace", kube.namespace, f"{level}-")
    spec = pod["spec"]
    assert spec["automountServiceAccountToken"] is False
    assert not spec.get("shareProcessNamespace")

    token = json.loads(controller.kubeconfig.read_text())["users"][0]["user"]["token"]
    for volume in spec["volumes"]:
        (tmp_path / volume["name"]).mkdir()
        for name, text in files_of(kube, volume, token).items():
            (tmp_path / volume["name"] / name).write_text(text)
    main, beside = spec["containers"]
    server = urlsplit(sandbox.cluster.server)
    env = {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}
    listen = f"--listen={urlsplit(controller.url).netloc}"
    arguments = [listen if each.startswith("--listen") else each for each in main["args"]]
    controller.start_command(
        with_mounts(main, tmp_path, shutil.copy(SLUICE, tmp_path), *arguments),
        {**env, "KUBECONFIG": "", "HOME": "/nonexistent"},
    )
    sidecar = subprocess.Popen(
        with_mounts(beside, tmp_path, *beside["command"]),
        env={**os.environ, **{each["name"]: each["value"] for each in beside["env"]}},
    )
    try:
        wait_for(lambda: any((tmp_path / "plugin-sockets").iterdir()), "the sidecar's socket")
        for name, prefix in (("good", "web:"), ("bad", "registry.example/")):
            step = {"plugin": {"name": "example/image-policy", "config": {"prefix": prefix}}}
            release(kube, step, names=[name])
        assert wait_until_released(kube, "good")[0]["message"] == "every image is from web:"
        wait_for_message(kube, "web:2 is not from registry.example/", name="bad")

        inside = TOKEN.removeprefix("var/")  # /var/run is an absolute link
        assert Path(f"/proc/{controller.pid}/root/{inside}").read_text() == token
        assert os.listdir(f"/proc/{sidecar.pid}/root/run") == ["plugins"]
        assert {each["name"] for each in beside["volumeMounts"]}.isdisjoint(
            {"token", "cache", "tmp"}
        )
    finally:
        sidecar.kill()
        sidecar.wait()


def test_the_plugin_role_allows_what_argos_plugins_get(kube, controller, sluice):
    def allowed(verb):
        kinds = [("", "configmaps"), ("", "services"), ("apps", "replicasets")]
        return [
            identity.is_allowed(kube, verb=verb, group=group, resource=kind, namespace="default")
            for group, kind in [*kinds, ("argoproj.io", "rollouts")]
        ]

    def printed(*flags):
        documents = yaml.safe_load_all(sluice("install", *flags).stdout)
        return {(each["kind"], each["metadata"]["name"]): each for each in documents}

    assert printed("--plugin-role") == printed() | build("controller/deploy/plugin-role")
    assert not any(allowed("get"))
    for (_, name), each in printed("--plugin-role", "-n", kube.namespace).items():
        if name.endswith("-plugins"):
            kube.apply(each)
    wait_for(lambda: all(allowed("get")), "the role to be in force")
    assert not any(allowed("update"))
