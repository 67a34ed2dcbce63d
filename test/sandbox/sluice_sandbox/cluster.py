"""One Kubernetes cluster: an API server, a controller manager, and a kubelet or a scheduler."""

import copy
import json
import secrets
import signal
import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import SandboxError
from .kube import Kube, Object
from .kubelet.network import NODE
from .places import PACKAGE
from .processes import LAZY_GO_GC, Process, Workspace, free_port, run
from .routing_crds import routing_crds

ADMIN = "sandbox-admin"

# The controllers that workloads need. The rest would only cost CPU, or look for nodes.
_CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,garbagecollector,job,"
    "namespace,pv-protection,pvc-protection,replicaset,statefulset,ttl-after-finished"
)
# Real pods mount a token, and the certificate to check the API server with.
_NODE_CONTROLLERS = "endpointslice,serviceaccount,root-ca-certificate-publisher-controller"

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        {"level": "None", "users": [ADMIN, "system:apiserver"]},
        {"level": "Request", "verbs": ["delete"]},  # the body says whether it is a dry run
        {"level": "Metadata"},
    ],
}


class Cluster:
    """A cluster of a Sandbox.

    Attributes:
        server: the API server's URL.
        kubeconfig, token: an administrator's credentials. `kube` is a client that uses them.
        certificate, key: the server's own, which is also the authority for client certificates.
        audit_file: where the API server logs requests, one JSON object a line.
        metrics_address: where the kubelet serves its pods' counters.
        socks_address: the kubelet's SOCKS5 server, which is the only way to the pods' addresses.
    """

    def __init__(
        self, workspace: Workspace, name: str, etcd: str, flags: Sequence[str], real_node: bool
    ) -> None:
        self.name = name
        self.directory = workspace.directory / name
        self.certificate = self.directory / "server.crt"
        self.key = self.directory / "server.key"
        self.audit_file = self.directory / "audit.log"
        self.token = secrets.token_hex(16)
        self.metrics_address = f"127.0.0.1:{free_port()}"
        self.socks_address = f"127.0.0.1:{free_port()}"
        self._workspace = workspace
        self._controller_manager: Process | None = None
        self._etcd = etcd
        self._flags = flags
        self._real_node = real_node
        self._port = free_port()
        self.server = f"https://127.0.0.1:{self._port}"

        self.directory.mkdir()
        self._write_credentials()
        self.kubeconfig = self.write_kubeconfig(self.directory / "kubeconfig", self.token)
        self.kube = Kube(self.kubeconfig)
        self._api_server = self._spawn_api_server()

    def finish_starting(self, crds: Sequence[Path], pod_start: float, bare: bool) -> None:
        """Waits for the API server, installs CRDs, and unless bare starts what makes pods."""
        self._wait_for_api_server()
        # The garbage collector looks for new kinds only twice a minute, so these go in first.
        if crds:
            self.install_crds(crds)
        if bare:
            return
        if self._real_node:
            self._start_controller_manager(f"{_CONTROLLERS},{_NODE_CONTROLLERS}")
            self._spawn("kube-scheduler", "kube-scheduler", *self._client_flags)
            return
        kubelet = [sys.executable, "-m", "sluice_sandbox.kubelet"]
        self._workspace.spawn(
            f"{self.name}-kubelet",
            [*kubelet, self.kubeconfig, self.metrics_address, self.socks_address, str(pod_start)],
            {"PYTHONPATH": str(PACKAGE.parent)},
        )
        self._start_controller_manager(_CONTROLLERS)

    def start_pod_network(self) -> None:
        """From now on pods have addresses and answer HTTP, and Services have EndpointSlices.

        That takes several more writes for each pod, so a cluster starts without it.
        """
        if self._controller_manager is None:
            raise SandboxError(f"cluster {self.name} is bare, so it has no pods to send traffic to")
        self.kube.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE}})
        self._controller_manager.kill()
        self._start_controller_manager(f"{_CONTROLLERS},endpointslice")

    def install_crds(self, paths: Sequence[Path]) -> None:
        """Applies files or folders of CRDs, and waits until they are served."""
        files = [f"--filename={path}" for path in paths]
        self.kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", *files)
        self._wait_for_crds()

    def install_routing_crds(self) -> None:
        """Installs stand-ins for the CRDs of Gateway API, Traefik and Istio.

        A CRD that the cluster has already, such as the real one, stays as it is.
        """
        present = {crd["metadata"]["name"] for crd in self.kube.list("CustomResourceDefinition")}
        for crd in routing_crds():
            if crd["metadata"]["name"] not in present:
                self.kube.create(crd)
        self._wait_for_crds()

    def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        """Runs kubectl as the administrator, and returns its output."""
        env = {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.directory / "cache")}
        return run("kubectl", *args, env=env, stdin=stdin)

    def stop_api_server(self) -> None:
        """Kills the API server, as an outage would. The objects stay in etcd."""
        self._api_server.kill()

    @contextmanager
    def api_server_frozen(self) -> Iterator[None]:
        """Meanwhile the API server keeps its connections, and says nothing on them."""
        self._api_server.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._api_server.popen.send_signal(signal.SIGCONT)

    def start_api_server(self) -> None:
        """Ends the outage, if there is one."""
        if not self._api_server.running:
            self._api_server = self._spawn_api_server()
            self._wait_for_api_server()

    def another_api_server(self) -> "Cluster":
        """Starts one more API server for the same objects, and returns the cluster as it serves it.

        The controller manager, the kubelet and the proxy do not notice an outage of that server.
        """
        other = copy.copy(self)
        other._port = free_port()
        other.name = f"{self.name}-{other._port}"
        other.server = f"https://127.0.0.1:{other._port}"
        other.audit_file = self.directory / f"audit-{other._port}.log"
        other.kubeconfig = other.write_kubeconfig(self.directory / other.name, self.token)
        other.kube = Kube(other.kubeconfig)
        other._api_server = other._spawn_api_server()
        other._wait_for_api_server()
        return other

    def write_kubeconfig(
        self, path: Path, token: str, namespace: str = "default", server: str = ""
    ) -> Path:
        authority = b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": server or self.server, "certificate-authority-data": authority}
        context = {"cluster": self.name, "user": self.name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": self.name, "user": {"token": token}}],
            "contexts": [{"name": self.name, "context": context}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def service_account_token(self, namespace: str, name: str) -> str:
        path = f"{self.kube.path('ServiceAccount', name, namespace)}/token"
        reply = self.kube.request("POST", path, {"spec": {"expirationSeconds": 30 * 86400}})
        return str(reply["status"]["token"])

    def audit_log(self, user: str) -> list[Object]:
        """Returns the audit event of each finished request of a user other than the admin."""
        lines = self.audit_file.read_text().split("\n")[:-1]
        events = (json.loads(line) for line in lines if user in line)
        return [event for event in events if event["user"]["username"] == user]

    def _write_credentials(self) -> None:
        run(
            "openssl",
            *("req", "-x509", "-nodes", "-days", "365", "-subj", f"/CN=sandbox-{self.name}"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-addext", "subjectAltName=IP:127.0.0.1,IP:10.96.0.1,DNS:localhost"),
            *("-addext", "keyUsage=digitalSignature,keyCertSign"),
            *("-keyout", self.key, "-out", self.certificate),
        )
        (self.directory / "tokens.csv").write_text(f"{self.token},{ADMIN},1,system:masters\n")
        (self.directory / "audit-policy.json").write_text(json.dumps(_AUDIT_POLICY))

    def _spawn_api_server(self) -> Process:
        # No controller would take the taint off a real node, and simulated pods need no token.
        unwanted = "TaintNodesByCondition" if self._real_node else "ServiceAccount"
        return self._spawn(
            "kube-apiserver",
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            f"--etcd-prefix=/{self.directory.name}",
            f"--secure-port={self._port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--client-ca-file={self.certificate}",
            f"--service-account-key-file={self.certificate}",
            f"--service-account-signing-key-file={self.key}",
            f"--service-account-issuer={self.server}",
            f"--token-auth-file={self.directory}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--disable-admission-plugins={unwanted}",
            f"--audit-policy-file={self.directory}/audit-policy.json",
            f"--audit-log-path={self.audit_file}",
            "--audit-log-maxsize=0",
            "--profiling=false",
            *self._flags,
        )

    def _start_controller_manager(self, controllers: str) -> None:
        self._controller_manager = self._spawn(
            "kube-controller-manager",
            "kube-controller-manager",
            *self._client_flags,
            f"--controllers={controllers}",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            "--feature-gates=WatchListClient=false",
        )

    @property
    def _client_flags(self) -> list[str]:
        return [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]

    def _wait_for_api_server(self) -> None:
        self._api_server.wait_until(
            lambda: self.kube.exchange("GET", "/readyz") and self.kube.get("Namespace", "default")
        )

    def _wait_for_crds(self) -> None:
        self._api_server.wait_until(
            lambda: all(
                self.kube.path(crd["spec"]["names"]["plural"])
                for crd in self.kube.list("CustomResourceDefinition")
            )
        )

    def _spawn(self, name: str, *argv: str | Path) -> Process:
        return self._workspace.spawn(f"{self.name}-{name}", argv, LAZY_GO_GC)
