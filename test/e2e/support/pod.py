"""The controller in the surroundings of the shipped Deployment, with no container engine.

A private mount namespace has the service account's folder, a read-only root, the two volumes, and
an empty folder in place of the checkout. The process has no capabilities.
"""

import json
import os
import shutil
import subprocess
import tempfile
from urllib.parse import urlsplit

import pytest
import yaml

from sluice_sandbox import run

from .paths import CHECKOUT

UNSHARE = ["unshare", "--mount", "--propagation=private", *["--map-root-user"] * (os.getuid() > 0)]
_ENTER = """
account=$1 checkout=$2 temporary=$3
shift 3
mount -n -t tmpfs none /run
mkdir -p /run/secrets/kubernetes.io
cp -r "$account" /run/secrets/kubernetes.io/serviceaccount
mount -n -t tmpfs none /var/cache
mkdir /var/cache/sluice
mount -n --rbind /tmp /tmp
mount -n --rbind "$temporary" "$temporary"
mount -n -t tmpfs -o ro none "$checkout"
mount -n -o remount,bind,ro /
exec setpriv --bounding-set=-all --inh-caps=-all --no-new-privs "$@"
"""


def require_mount_namespaces():
    if subprocess.run([*UNSHARE, "true"], check=False).returncode != 0:
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("this machine allows no mount namespace")


def start_in_pod(controller, cluster, program, *flags):
    """Starts an installed `sluice` with the arguments that it prints in its own Deployment."""
    require_mount_namespaces()
    config = json.loads(controller.kubeconfig.read_text())
    account = controller.kubeconfig.with_suffix(".account")
    account.mkdir()
    (account / "token").write_text(config["users"][0]["user"]["token"])
    (account / "namespace").write_text(config["contexts"][0]["context"]["namespace"])
    shutil.copy(cluster.certificate, account / "ca.crt")

    server = urlsplit(cluster.server)
    env = {
        "KUBERNETES_SERVICE_HOST": server.hostname,
        "KUBERNETES_SERVICE_PORT": str(server.port),
        "KUBECONFIG": "",
        "HOME": "/nonexistent",
    }
    enter = ["sh", "-ec", _ENTER, "enter", account, CHECKOUT, tempfile.gettempdir()]
    listen = f"--listen={urlsplit(controller.url).netloc}"
    arguments = [listen if a.startswith("--listen") else a for a in _shipped_arguments(program)]
    return controller.start_command([*UNSHARE, *enter, program, *arguments, *flags], env)


def _shipped_arguments(program):
    documents = yaml.safe_load_all(run(program, "install"))
    (deployment,) = (each for each in documents if each["kind"] == "Deployment")
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"]
