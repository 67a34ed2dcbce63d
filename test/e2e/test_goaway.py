"""An API server behind a load balancer asks its clients, now and then, to connect anew."""

import pytest

from sluice_sandbox import SLUICE_CRDS, Sandbox
from support.api_proxy import ApiProxy
from support.applications import NO_RETRY, Manifests, application, config_map, release, settled

pytestmark = pytest.mark.apply_role


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox([SLUICE_CRDS], api_server_flags=["--goaway-chance=0.02"]) as started:
        yield started


class ClosingProxy(ApiProxy):
    """Closes the connection under the first write, and the first dry run, of each object. That of
    the object `late` reaches the server even so."""

    def __init__(self, *args):
        super().__init__(*args)
        self.closed = set()

    def _answer(self, request):
        key = (request.method, request.path, "dryRun" in request.query)
        if request.method == "GET" or key in self.closed or "leases" in request.path:
            return super()._answer(request)
        self.closed.add(key)
        if request.path.endswith("/late"):
            super()._answer(request)
        raise ConnectionAbortedError


def test_a_request_whose_connection_closes_is_repeated(
    sandbox, kube, controller, namespace, tmp_path
):
    repo = Manifests(tmp_path)
    repo.publish(config_map("early"), config_map("late"))
    with ClosingProxy(sandbox.cluster, controller) as proxy:
        controller.start()
        kube.apply(application("web", namespace, repo.source(), syncPolicy=NO_RETRY))
        settled(kube, "web")
        assert ("PATCH", kube.path("ConfigMap", "late"), False) in proxy.closed
        assert "cannot reach" not in controller.log()
        controller.stop()


def test_no_sync_fails_for_a_goaway(kube, controller, namespace, tmp_path):
    def objects(n):
        return [config_map(f"web-{i}", {"v": str(n)}) for i in range(60)]

    repo = Manifests(tmp_path)
    repo.publish(*objects(0))
    controller.start()
    kube.apply(application("web", namespace, repo.source(), syncPolicy=NO_RETRY))
    app = settled(kube, "web", sync=None, health=None, phase=None)
    for n in range(1, 5):
        app = release(kube, repo, *objects(n), sync=None, health=None, phase=None)
        assert app["status"]["operationState"]["message"] == "synced"
    assert {event["reason"] for event in kube.events("web")} == {"OperationCompleted"}
