"""Replicas behind a Lease, and instances that share a fleet."""

import os
import signal
import urllib.request
from contextlib import contextmanager
from datetime import datetime

import pytest

from story import Shop
from support import identity, rollout, secret, wait_for
from support.api_proxy import ApiProxy
from support.applications import application, config_map, set_version, settled
from support.releases import CANARIES, release
from support.rollouts import healthy, images, set_image
from support.unruly import Unruly

LEASE_SECONDS = 8
ELECT = ("--leader-elect", f"--lease-duration={LEASE_SECONDS}s")
FOR_EVER = ("--leader-elect", "--lease-duration=1h")
INSTANCE_ID = "argo-rollouts.argoproj.io/controller-instance-id"


def leads(controller):
    return controller.metrics()["sluice_leader"] == 1


@contextmanager
def frozen(controller):
    os.kill(controller.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(controller.pid, signal.SIGCONT)


@pytest.fixture
def plugin(controller, tmp_path):
    unruly = Unruly(tmp_path)
    controller.configure({"stepPlugins": [unruly.entry(minRequeue="50ms", timeout="1h")]})
    return unruly


@pytest.fixture
def proxy(sandbox, controller):
    """Stands before the first leader alone."""
    with ApiProxy(sandbox.cluster, controller) as made:
        yield made
        made.release()
        controller.stop()


@pytest.fixture
def elect(controller, controllers):
    """Starts `controller` as the leader, and returns a standby."""

    def start(*flags):
        controller.start(*flags)
        wait_for(lambda: leads(controller))
        standby = controllers().start(*flags)
        assert not leads(standby)
        return standby

    return start


@pytest.fixture
def web_chart(kube, charts):
    """Returns an Application's source, which names version 1.0.0."""
    url = charts.url.removeprefix("oci://")
    kube.apply(secret("charts", "repository", url=url, insecureOCIForceHttp="true"))
    charts.push("web", "1.0.0", stamped("kept"))
    return {"repoURL": url, "chart": "web", "targetRevision": "1.0.0"}


def stamped(*names):
    return {f"{name}.yaml": config_map(name, {"version": "{{ .Chart.Version }}"}) for name in names}


@pytest.mark.apply_role
def test_the_leader_is_killed_in_mid_release(sandbox, kube, controller, elect, plugin, tmp_path):
    standby = elect(*ELECT, "--chart-interval=1s")
    shop = Shop(sandbox, kube.namespace, prefix=f"{kube.namespace}-")
    held = plugin.step("hang", until=tmp_path / "go")
    shop.install(held["plugin"], plugin.step()["plugin"], on_failure="Halt")
    wait_for(lambda: shop.settled("Healthy", "1.0.0"))
    shop.push("1.1.0")
    wait_for(lambda: plugin.events("Run"))
    assert not [series for series in standby.metrics() if series.startswith("rollout_info")]

    controller.kill()
    wait_for(lambda: len(plugin.events("Run")) == 2, "the standby to take the step up")
    assert shop.pods("staging") == {"1.0.0": 3, "1.1.0": 1}
    assert shop.pods("production") == {"1.0.0": 4}
    (tmp_path / "go").touch()

    wait_for(lambda: shop.settled("Healthy", "1.1.0"), timeout=180)
    first, again, *_ = runs = plugin.events("Run")
    assert first["execution_id"] == again["execution_id"]
    places = [run["resource"]["namespace"].removeprefix(kube.namespace) for run in runs]
    assert places == ["-staging", "-staging", "", "-production"]
    assert kube.get("Lease", "sluice")["spec"]["leaseTransitions"] >= 1


def test_a_thawed_leader_does_nothing(kube, controller, proxy, elect, plugin, tmp_path):
    def its_writes():
        # An event that was on its way at the freeze tells the truth, and changes nothing.
        return [path for path in proxy.writes() if "/leases" not in path and "/events" not in path]

    standby = elect(*ELECT, *CANARIES)
    held = plugin.step("hang", until=tmp_path / "go")
    release(kube, {"setWeight": 50}, held, plugin.step(), replicas=2)
    (call,) = wait_for(lambda: plugin.events("Run"))
    kube.wait_for("Rollout", "web", replicas=2, availableReplicas=2, updatedReplicas=1)

    with frozen(controller):
        # It will wake to its plugin's success, and to a Rollout that has no pods.
        (tmp_path / "go").touch()
        kube.apply(rollout("cart"))
        kube.wait_for("Rollout", "web", phase="Healthy")
        before = its_writes()
    wait_for(lambda: "lost the Lease" in controller.log())
    standby.settle("Rollout")
    assert not leads(controller)
    assert its_writes() == before
    calls = plugin.events("Run", "Terminate", "Abort")
    assert [each for each in calls if each["pid"] == call["pid"]] == [call]
    assert images(kube) == {"web:2": 2}

    standby.stop()
    set_image(kube, "web:3")
    kube.wait_for("Rollout", "web", phase="Healthy")
    assert images(kube) == {"web:3": 2}


@pytest.mark.apply_role
def test_a_deposed_leaders_late_writes_are_refused(
    kube, controller, proxy, elect, sluice, charts, web_chart
):
    for version in ("1.1.0", "1.2.0"):
        charts.push("web", version, stamped("kept", "added"))
    elect(*ELECT)
    kube.apply(application("web", kube.namespace, web_chart))
    release(kube, {"setWeight": 50}, {"pause": {}}, replicas=2)
    kube.wait_for("Rollout", "web", phase="Paused")
    settled(kube, "web", "1.0.0")

    proxy.hold("replicasets", "configmaps")
    set_version(kube, "1.1.0")
    sluice("promote", "rollout/web")
    wait_for(lambda: len(proxy.held) == 3, "a ReplicaSet's scaling and two applies")

    with frozen(controller):
        settled(kube, "web", "1.1.0")
        kube.wait_for("Rollout", "web", phase="Healthy")
        set_version(kube, "1.2.0")
        set_image(kube, "web:1")
        kube.wait_for("Rollout", "web", phase="Paused")
        sluice("promote", "rollout/web")
        kube.wait_for("Rollout", "web", phase="Healthy")
        settled(kube, "web", "1.2.0")
    proxy.release()

    wait_for(lambda: len(proxy.late) == 3)
    assert sorted(proxy.late) == [409, 409, 422], proxy.held  # 422: a JSON Patch's failed test
    assert images(kube) == {"web:1": 2}
    for name in ("kept", "added"):
        assert kube.get("ConfigMap", name)["data"] == {"version": "1.2.0"}


def test_a_leader_that_cannot_renew_stops_before_its_lease_ends(
    kube, controller, proxy, elect, plugin
):
    standby = elect(*ELECT, *CANARIES)
    release(kube, plugin.answering("RUNNING", requeue_after_ms=100))
    old = wait_for(lambda: plugin.events("Run"))[0]["pid"]
    wait_for(lambda: '"state":"Running"' in str(kube.get("Lease", "plugins.sluice")))

    proxy.hold("leases")
    wait_for(lambda: proxy.held)
    renewed = kube.get("Lease", "sluice")["spec"]["renewTime"]
    ends = datetime.strptime(renewed, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() + LEASE_SECONDS
    wait_for(lambda: plugin.events("Run")[-1]["pid"] != old, "the standby to call")

    assert all((run["pid"] == old) == (run["at"] < ends) for run in plugin.events("Run"))
    assert leads(standby)
    assert not leads(controller)
    proxy.release()
    wait_for(lambda: proxy.late == [409], "its renewal to be refused")


def test_sigterm_hands_over_at_once(kube, controller, elect):
    standby = elect(*FOR_EVER, *CANARIES)
    controller.stop()
    healthy(kube, rollout())
    assert f"_{standby.pid}_" in kube.get("Lease", "sluice")["spec"]["holderIdentity"]


def test_a_standby_passes_webhooks_on(kube, controller, elect, charts, web_chart):
    kube.apply(secret("sluice-webhook", secret="shared"))
    app = application("web", kube.namespace, web_chart)
    app["metadata"]["annotations"] = {"argocd-image-updater.argoproj.io/chart-version": "^1"}
    kube.apply(app)
    charts.push("web", "1.1.0", {})
    standby = elect(*FOR_EVER, "--controllers=chart", "--chart-interval=1h")

    def version():
        return kube.get("Application", "web")["spec"]["source"]["targetRevision"]

    def looks():
        return controller.metrics()['sluice_job_duration_seconds_count{type="chart-versions"}']

    wait_for(lambda: version() == "1.1.0")
    for pushed in ("1.2.0", "1.3.0"):
        both_looks = looks() + 2  # or else this push's second look could find the next
        charts.push("web", pushed, {})
        body = f'{{"repository": "{kube.namespace}/web"}}'.encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{standby.url}/webhook?secret=shared", body).close()
        wait_for(lambda want=(pushed, both_looks): (version(), looks()) == want)


def rollouts_reported_by(controller):
    return [series for series in controller.metrics() if series.startswith("rollout_info{")]


@pytest.mark.forbidden("leases")  # it looks for Argo Rollouts' everywhere, then where it may
def test_shards_by_namespace_need_rights_in_their_own_alone(kube, controllers):
    shards = {f"{kube.namespace}-{name}": controllers() for name in ("a", "b")}
    kube.delete("ClusterRoleBinding", f"sluice-{kube.namespace}-controller")
    wait_for(lambda: not identity.is_allowed(kube, verb="get", resource="secrets"))
    kube.apply(rollout("unclaimed"))
    for namespace, shard in shards.items():
        kube.create_namespace(namespace)
        identity.bind(kube, "sluice", namespace)
        shard.start(*FOR_EVER, *CANARIES, "--namespaces", namespace)
        healthy(kube.within(namespace), rollout())

    for namespace, shard in shards.items():
        assert (
            f"_{shard.pid}_" in kube.get("Lease", f"sluice.{namespace}")["spec"]["holderIdentity"]
        )
        (series,) = rollouts_reported_by(shard)
        assert f'namespace="{namespace}"' in series
    assert "status" not in kube.get("Rollout", "unclaimed")


def test_shards_by_instance_id(kube, controllers):
    manifests = {name: rollout(name) for name in ("plain", "blue", "green")}
    for name, manifest in manifests.items():
        manifest["metadata"]["labels"] = {} if name == "plain" else {INSTANCE_ID: name}
        kube.apply(manifest)
    blue = controllers().start(*FOR_EVER, *CANARIES, "--instance-id=blue")
    kube.wait_for("Rollout", "blue", phase="Healthy")
    assert "status" not in kube.get("Rollout", "plain")

    plain = controllers().start(*FOR_EVER, *CANARIES)
    kube.wait_for("Rollout", "plain", phase="Healthy")
    assert "status" not in kube.get("Rollout", "green")
    leases = {lease["metadata"]["name"] for lease in kube.list("Lease")}
    assert leases == {"sluice", "sluice.blue", "plugins.sluice", "plugins.sluice.blue"}
    for name, shard in {"blue": blue, "plain": plain}.items():
        (series,) = rollouts_reported_by(shard)
        assert f'name="{name}"' in series
