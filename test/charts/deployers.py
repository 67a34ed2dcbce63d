"""The two ways to deploy a chart. Both name the release and its namespace after the chart."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from packages import Chart, Package
from sluice_sandbox import Object, Process, Sandbox, SandboxError, free_port, http_get, run
from stage import HOME, Mismatch, Stage

REST_SECONDS = 5.0

_USER = f"system:serviceaccount:{HOME}:sluice"
_IDENTITY = re.compile(r"^kind: (Namespace|ServiceAccount|(Cluster)?Role(Binding)?)$", re.M)
_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_REFRESH = "argocd.argoproj.io/refresh"


class Helm:
    def __init__(self, stage: Stage, home: Path, timeout: float) -> None:
        self.stage = stage
        self._timeout = f"--timeout={timeout:g}s"
        self._env = {f"HELM_{part}_HOME": str(home) for part in ("CACHE", "CONFIG", "DATA")}
        self._env |= {"KUBECONFIG": str(stage.cluster.kubeconfig), "KUBECACHEDIR": str(home)}

    def run(self, *args: str | Path) -> str:
        return run("helm", *args, env=self._env)

    def render(self, chart: Chart, package: Package) -> list[Object]:
        """Every scalar is text."""
        version = self.stage.kube.request("GET", "/version")["gitVersion"]
        text = self.run("template", *_release(chart, package), f"--kube-version={version}")
        documents = yaml.load_all(text, yaml.CBaseLoader)
        return [each for each in documents if isinstance(each, dict) and "metadata" in each]

    def deploy(self, chart: Chart, package: Package) -> None:
        """Helm leaves it to its user to upgrade the CRDs in crds/, so this does that as well."""
        upgrade = package != chart.versions[0]
        if upgrade:
            self._upgrade_crds(package)
        self._change("upgrade" if upgrade else "install", *_release(chart, package))

    def delete(self, chart: Chart) -> None:
        self._change("uninstall", chart.name, f"--namespace={chart.name}")

    def _upgrade_crds(self, package: Package) -> None:
        installed = {
            crd["metadata"]["name"] for crd in self.stage.kube.list("customresourcedefinitions")
        }
        documents = re.split(r"^---\s*$", self.run("show", "crds", package.path), flags=re.M)
        # Those of a dependency that is turned off are shown too, but were never installed.
        wanted = [d for d in documents if installed & set(re.findall(r"^  name: (\S+)", d, re.M))]
        if wanted:
            flags = (
                "--server-side",
                "--force-conflicts",
                "--field-manager=helm",
                "--validate=false",
            )
            self.stage.cluster.kubectl(
                "apply", *flags, "--filename=-", stdin="\n---\n".join(wanted)
            )

    def _change(self, *args: str | Path) -> None:
        with ThreadPoolExecutor(1) as background:
            helm = background.submit(self.run, *args, self._timeout)
            self.stage.wait_until(helm.done, lambda: "helm still runs")
            helm.result()


def _release(chart: Chart, package: Package) -> list[str | Path]:
    values = [f"--values={chart.values}"] if chart.values else []
    return [chart.name, package.path, f"--namespace={chart.name}", *values]


class Sluice:
    """The controller, under the shipped roles, with automated sync, pruning and self-heal."""

    def __init__(self, stage: Stage, sandbox: Sandbox, program: Path) -> None:
        self.stage = stage
        self._sandbox = sandbox
        self._program = program
        self._kube = stage.kube.within(HOME)
        self._process: Process | None = None
        printed = run(program, "install", "-n", HOME, "--apply-role")
        for document in filter(_IDENTITY.search, printed.split("\n---\n")):
            self._kube.apply(yaml.safe_load(document))
        token = stage.cluster.service_account_token(HOME, "sluice")
        self._kubeconfig = stage.cluster.write_kubeconfig(sandbox.directory / "controller", token)

    def restart(self) -> None:
        """Starts the controller anew, with an empty cache."""
        if self._process:
            self._process.kill()
        cache, address = self._sandbox.directory / "cache", f"127.0.0.1:{free_port()}"
        shutil.rmtree(cache, ignore_errors=True)
        argv: list[str | Path] = [self._program, "controller", f"--kubeconfig={self._kubeconfig}"]
        argv += [f"--home-namespace={HOME}", f"--cache-dir={cache}", f"--listen={address}"]
        self._process = self._sandbox.workspace.spawn("sluice", argv)
        self._process.wait_until(lambda: http_get(f"http://{address}/readyz"))

    def deploy(self, chart: Chart, package: Package) -> None:
        """Waits until that version is Synced."""
        source = {
            "repoURL": f"{self._sandbox.registry}/charts",
            "chart": chart.name,
            "targetRevision": package.version,
            "helm": {"values": chart.values.read_text() if chart.values else ""},
        }
        spec = {
            "project": "default",
            "source": source,
            "destination": {"name": "in-cluster", "namespace": chart.name},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
        }
        metadata = {"name": chart.name, "finalizers": ["resources-finalizer.argocd.argoproj.io"]}
        application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
        self._kube.apply({**application, "metadata": metadata, "spec": spec})
        self._wait_until_synced(chart, package)

    def diff(self, chart: Chart, package: Package) -> Object:
        """Returns what `sluice diff` says that version would change."""
        argv = [f"application/{chart.name}", f"--to={package.version}", "--output=json"]
        argv += [f"--namespace={HOME}", f"--kubeconfig={self.stage.cluster.kubeconfig}"]
        try:
            return dict(json.loads(run(self._program, "diff", *argv)))
        except SandboxError as error:
            raise Mismatch(str(error)) from None

    def writes_after_restart(self, chart: Chart) -> list[str]:
        """Rests, restarts and rests again. Then a refresh shows that it did compare the objects."""
        self._rest(chart)
        earlier = len(self._requests())
        self.restart()
        self._rest(chart)
        writes = _writes(self._requests()[earlier:])

        earlier = len(self._requests())
        self._kube.patch(
            "Application", chart.name, {"metadata": {"annotations": {_REFRESH: "normal"}}}
        )
        self._wait_until_synced(chart, chart.versions[-1])
        self._rest(chart)
        answer = f"applications {chart.name}"
        return writes + [w for w in _writes(self._requests()[earlier:]) if not w.endswith(answer)]

    def health(self, chart: Chart) -> str:
        health = self._kube.get("Application", chart.name)["status"]["health"]
        return ": ".join(health[key] for key in ("status", "message") if health.get(key))

    def delete(self, chart: Chart) -> None:
        self._kube.delete("Application", chart.name)
        self.stage.wait_until(
            lambda: not self._kube.find("Application", chart.name), lambda: self._describe(chart)
        )

    def forget(self, chart: Chart) -> None:
        """Removes the Application, if a failure has left it, and nothing that it deployed."""
        if self._kube.find("Application", chart.name):
            self._kube.patch("Application", chart.name, {"metadata": {"finalizers": None}})
            self._kube.delete("Application", chart.name)
        if not (self._process and self._process.running):
            self.restart()

    def _wait_until_synced(self, chart: Chart, package: Package) -> None:
        def synced() -> bool:
            if self._process and not self._process.running:
                raise Mismatch(f"the controller has exited:\n{self._process.log_tail()}")
            app = self._kube.get("Application", chart.name)
            status = app.get("status", {})
            sync, phase = status.get("sync", {}), status.get("operationState", {}).get("phase")
            if "operation" in app or _REFRESH in app["metadata"].get("annotations", {}):
                return False
            if phase in ("Failed", "Error"):
                raise Mismatch(self._describe(chart))
            return (sync.get("status"), sync.get("revision")) == ("Synced", package.version)

        self.stage.wait_until(synced, lambda: self._describe(chart))

    def _rest(self, chart: Chart) -> None:
        def activity() -> object:
            version = self._kube.get("Application", chart.name)["metadata"]["resourceVersion"]
            return version, self.stage.pod_versions()

        self.stage.wait_for_rest(activity, REST_SECONDS)

    def _requests(self) -> list[Object]:
        return self.stage.cluster.audit_log(_USER)

    def _describe(self, chart: Chart) -> str:
        status = self._kube.get("Application", chart.name).get("status", {})
        operation = status.get("operationState", {})
        parts = [
            f"the Application is {status.get('sync', {}).get('status')}",
            f"its sync is {operation.get('phase')}: {operation.get('message')}",
            *(f"{each['type']}: {each['message']}" for each in status.get("conditions", [])),
        ]
        return "; ".join(parts)


def _writes(requests: list[Object]) -> list[str]:
    """Dry runs, questions about its own rights, and the state of its plugins change no chart."""
    return [
        f"{event['verb']} {ref['resource']} {ref.get('name', '')}"
        for event in requests
        if event["verb"] in _WRITES
        and "dryRun=" not in event["requestURI"]
        and "dryRun" not in event.get("requestObject", {})
        and (ref := event["objectRef"]).get("apiGroup") != "authorization.k8s.io"
        and (ref["resource"], ref.get("name")) != ("leases", "plugins.sluice")
    ]
