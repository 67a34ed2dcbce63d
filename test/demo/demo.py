"""The story that scripts/demo plays. Usage: demo.py SLUICE [--keep]"""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import indent

from customers import Customers, Split, alike
from progress import Progress
from sluice_sandbox import SLUICE_CRDS, Sandbox, SandboxError, detached, find_program, free_port
from story import CHART, HERE, Shop

HOME = "sluice"
SET = ("applicationset/shop", HOME)
HOST = "shop.test"
WEBHOOK = "example/webhook"


class Demo:
    def __init__(self, sandbox: Sandbox, sluice: Path) -> None:
        self.sandbox = sandbox
        self.sluice = sluice
        self.shop = Shop(sandbox, HOME)
        self.customers = Customers(sandbox.proxy, HOST)
        self.listen = f"127.0.0.1:{free_port()}"
        self.hooks = f"http://127.0.0.1:{(port := free_port())}"
        self.receiver = sandbox.workspace.spawn(
            "receiver", [sys.executable, HERE / "receiver.py", str(port)]
        )
        self.configure()
        flags = ("--chart-interval=1s", f"--listen={self.listen}")
        controller = sandbox.workspace.spawn(
            "sluice",
            [sluice, "controller", *flags],
            {"KUBECONFIG": str(sandbox.cluster.kubeconfig)},
        )
        self.progress = Progress(self.shop, controller, self.receiver)

    def configure(self) -> None:
        program = self.sluice.parents[1] / "libexec/sluice/plugins/webhook"
        plugins = [{"name": WEBHOOK, "location": f"file://{program}"}]
        kube = self.sandbox.cluster.kube.within(HOME)
        kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}})
        kube.create(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": "sluice-config"},
                "data": {"stepPlugins": json.dumps(plugins)},
            }
        )

    def first_release(self) -> None:
        heading("An ApplicationSet deploys shop 1.0.0 to staging, then to production")
        self.shop.install(
            step_plugin={
                "name": WEBHOOK,
                "config": {"url": f"{self.hooks}/smoke-test", "interval": "1s"},
            },
            gate_plugin={
                "name": WEBHOOK,
                "config": {"url": f"{self.hooks}/change-ticket", "interval": "1s"},
            },
            on_failure="Rollback",
            approval=True,
            host=HOST,
        )
        self.progress.follow(lambda: self.shop.settled("Healthy", "1.0.0"))
        self.progress.follow(self.customers.are_served)
        print("From now on, real requests go to production through Traefik. None is retried.")
        self.customers.load.start()
        self.progress.customers = self.customers

    def good_release(self) -> None:
        heading("helm push shop 1.1.0: a canary, an approval and a gate, then production's canary")
        self.shop.push("1.1.0")
        self.wait_for_gate("1.1.0")
        diff = self.command("diff")
        for fact in ("shop-production", "example.com/shop:1.0.0", "example.com/shop:1.1.0"):
            expect(fact in diff, f"the diff does not mention {fact}")
        expect("shop-staging" not in diff, "the diff has staging, which runs 1.1.0 already")
        self.approve("the diff is as planned")
        self.promote_at({"1.0.0": 90, "1.1.0": 10})
        self.progress.follow(lambda: any(self.shop.analyses("production")))
        self.command("status")
        self.progress.follow(lambda: self.shop.settled("Healthy", "1.1.0"))
        self.expect_call("/change-ticket run for ApplicationSet sluice/shop: OK")
        self.expect_call("/smoke-test run for Rollout production/shop: OK")
        self.report_traffic()
        print("ok: both waves run 1.1.0")

    def release_that_fails_in_staging(self) -> None:
        heading("helm push shop 1.2.0, which fails 40% of its requests")
        self.push_bad_version("1.2.0", "staging")
        expect("1.2.0" not in self.shop.pods("production"), "1.2.0 reached production")
        self.report_traffic()
        print("ok: staging is back on 1.1.0, and production never saw 1.2.0")

    def release_that_fails_in_production(self) -> None:
        heading("helm push shop 1.3.0, which fails 25% of its requests in production alone")
        status = self.push_bad_version("1.3.0", "production")
        for fact in ("error-rate", "production", "0.25"):
            expect(fact in status, f"the status does not mention {fact}")
        self.expect_call("/change-ticket abort for ApplicationSet sluice/shop")
        self.report_traffic()
        print("ok: both waves are back on 1.1.0")

    def release_that_is_taken_back(self) -> None:
        heading("helm push shop 1.4.0, which passes every check, and then proves bad")
        self.shop.push("1.4.0")
        self.wait_for_gate("1.4.0")
        self.approve("staging looks fine")
        self.promote_at({"1.1.0": 90, "1.4.0": 10})
        self.progress.follow(lambda: self.shop.settled("Healthy", "1.4.0"))
        self.command("rollback", "--reason", "customers cannot check out")
        self.progress.follow(lambda: self.shop.settled("RolledBack", "1.1.0"))
        history = self.command("history")
        for fact in ("1.2.0", "0.25", "1.4.0", "rolled back", "customers cannot check out"):
            expect(fact in history, f"the history does not mention {fact}")
        self.report_traffic()
        print("ok: both waves are back on 1.1.0, and the history says who took 1.4.0 back and why")

    def wait_for_gate(self, version: str) -> None:
        self.progress.follow(lambda: version in self.shop.pods("staging"))
        self.progress.follow(lambda: self.shop.release()["phase"] == "Paused")

    def approve(self, reason: str) -> None:
        self.command("promote", "--wave", "1", "--gate", "1", "--reason", reason)

    def promote_at(self, split: Split) -> None:
        """Lets production's canary go on, once it is paused and the requests are split so."""
        self.progress.follow(lambda: alike(self.customers.split, split))
        self.progress.follow(lambda: self.shop.is_paused("production"))
        self.command("promote", "--step", "2", on=("rollout/shop", "production"))

    def push_bad_version(self, version: str, fails_in: str) -> str:
        """Follows it until it is rolled back, and returns what `sluice status` then says."""
        self.shop.push(version)
        if fails_in == "production":
            self.wait_for_gate(version)
            self.approve("staging looks fine")
            self.promote_at({"1.1.0": 90, version: 10})
        self.progress.follow(lambda: version in self.shop.pods(fails_in))
        self.progress.follow(lambda: self.shop.settled("RolledBack", "1.1.0"))
        self.expect_call(f"/smoke-test abort for Rollout {fails_in}/shop")
        return self.command("status")

    def report_traffic(self) -> None:
        print(self.customers.report())
        expect(not self.customers.lost, f"requests reached no pod: {self.customers.load.report()}")

    def expect_call(self, call: str) -> None:
        expect(call in self.receiver.log.read_text(), f"the webhook never got {call}")

    def command(self, verb: str, *flags: str, on: tuple[str, str] = SET) -> str:
        """Runs `sluice VERB` on an object. Prints the command and its output, and returns that."""
        target, namespace = on
        words = [verb, target, "-n", namespace, *flags]
        argv = [str(self.sluice), *words, f"--kubeconfig={self.sandbox.cluster.kubeconfig}"]
        done = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=False)
        print(f"\n$ sluice {shlex.join(words)}\n{done.stdout}", flush=True)
        expect(done.returncode == 0, f"sluice {verb} failed")
        return done.stdout

    def keep(self) -> None:
        detached.register(self.sandbox)
        self.sandbox.keep()
        tools = dict.fromkeys(str(Path(find_program(p)).parent) for p in (self.sluice, "helm"))
        heading("The sandbox and Sluice are still running. To release a version of your own:")
        commands = f"""{self.sandbox.exports()}
export PATH={":".join(tools)}:$PATH

helm package {CHART} --version 1.5.0 --app-version 1.5.0 -d $SANDBOX_DIRECTORY
helm push --plain-http $SANDBOX_DIRECTORY/shop-1.5.0.tgz oci://$SANDBOX_REGISTRY/charts
sluice status -n {HOME} --watch
sluice dashboard    # its Promote passes the gate after staging, and production's pause
kubectl get applicationsets,applications,rollouts,analysisruns -A
curl -H 'Host: {HOST}' $SANDBOX_PROXY    # production answers with its version
"""
        print(indent(commands, "  "))
        print(f"Sluice listens on http://{self.listen} and logs to $SANDBOX_DIRECTORY/sluice.log.")
        print("To stop it all: scripts/sandbox down")


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n== {text}", flush=True)


def expect(condition: bool, otherwise: str) -> None:
    if not condition:
        raise SandboxError(otherwise)


def main() -> int:
    signal.signal(signal.SIGINT, lambda *_: sys.exit(130))
    print("Starting Kubernetes, a registry, Prometheus and Traefik on loopback", flush=True)
    try:
        with Sandbox([SLUICE_CRDS]) as sandbox:
            demo = Demo(sandbox, Path(sys.argv[1]))
            demo.first_release()
            demo.good_release()
            demo.release_that_fails_in_staging()
            demo.release_that_fails_in_production()
            demo.release_that_is_taken_back()
            demo.customers.load.stop()
            if "--keep" in sys.argv:
                demo.keep()
    except SandboxError as error:
        print(f"demo failed: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
