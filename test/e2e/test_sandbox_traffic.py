"""The sandbox's pods, proxy and load, with no controller: the test sets the weights itself."""

import http.client

import pytest

from sluice_sandbox import Load, free_port
from sluice_sandbox.testing import routes, wait_for_split
from sluice_sandbox.testing.manifests import pod_annotations
from support import wait_for

ROUTERS = ("gatewayAPI", "nginx", "traefik")


def create_pod(kube, name, app, image="web:1", behaviour=None, **container):
    metadata = {"name": name, "labels": {"app": app}, "annotations": pod_annotations(behaviour)}
    spec = {"containers": [{"name": "main", "image": image, **container}]}
    kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def serve(kube, traffic, name, **pod):
    create_pod(kube, name, name, **pod)
    kube.apply(routes.service(name, name))
    kube.apply(routes.http_route(name, traffic.host(name), {name: 100}))


def test_pods_that_are_older_than_the_proxy_answer_too(sandbox, kube, request):
    create_pod(kube, "web", "web", "registry.test:5000/web")
    assert "podIP" not in kube.wait_for("Pod", "web", phase="Running")["status"]
    traffic = request.getfixturevalue("traffic")
    traffic.canary()
    assert traffic.load().measure(10) == {"latest": 100}
    assert sandbox.variables()["SANDBOX_PROXY"] == traffic.proxy


def test_each_kind_of_route_splits_by_its_weights_and_retries_nothing(kube, traffic):
    names = [router.lower() for router in ROUTERS]
    for router, name in zip(ROUTERS, names, strict=True):
        traffic.canary(router, name)
        for side, image in (("stable", "web:1"), ("canary", "web:2")):
            kube.apply(routes.service(f"{name}-{side}", f"{name}-{side}"))
            create_pod(kube, f"{name}-{side}", f"{name}-{side}", image)
    loads = [traffic.load(name) for name in names]
    assert [load.measure(20) for load in loads] == [{"1": 100}] * 3

    weights = {"gatewayapi-stable": 90, "gatewayapi-canary": 10}
    kube.apply(routes.http_route("gatewayapi", traffic.host("gatewayapi"), weights))
    weighted = kube.get("TraefikService", "traefik")["spec"]["weighted"]
    weighted["services"][0]["weight"], weighted["services"][1]["weight"] = 90, 10
    kube.patch("TraefikService", "traefik", {"spec": {"weighted": weighted}})
    ingress = kube.get("Ingress", "nginx")
    ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "nginx-canary"
    canary = "nginx.ingress.kubernetes.io/canary"
    annotations = {canary: "true", f"{canary}-weight": "10"}
    kube.create({**ingress, "metadata": {"name": "nginx-canary", "annotations": annotations}})
    for load in loads:
        wait_for_split(load, {"1": 90, "2": 10}, within=0.5)
        assert load.failures == []

    # This pod is ready, but refuses the Service's port. A proxy that retried would hide that.
    for name in names:
        create_pod(kube, f"{name}-deaf", f"{name}-stable", ports=[{"containerPort": 9090}])
    for load in loads:
        wait_for_split(load, {"1": 45, "2": 10, "failed": 45})
        assert {failure.status for failure in load.failures} == {502}


def test_a_pod_fails_at_its_error_rate(kube, traffic):
    serve(kube, traffic, "web", behaviour={"error-rate": 0.1})
    load = traffic.load()
    load.stop()
    load.answers.clear()
    assert load.measure(200) == {"1": 100}
    assert [(each.status, each.version) for each in load.failures] == [(500, "1")] * 20
    assert "20 of 200 requests failed" in load.report()
    assert "20 x 500 Internal Server Error from version 1" in load.report()


def test_a_deleted_pod_stops_at_once_unless_it_lingers(kube, traffic):
    serve(kube, traffic, "abrupt")
    serve(kube, traffic, "gentle", behaviour={"stop-after": "30s"})
    abrupt, gentle = traffic.load("abrupt"), traffic.load("gentle")
    # The proxy keeps sending to a pod that is listed in an EndpointSlice of the test's own.
    for name in ("abrupt", "gentle"):
        (listed,) = kube.list("EndpointSlice", labels=f"kubernetes.io/service-name={name}")
        metadata = {"name": name, "labels": {"kubernetes.io/service-name": name}}
        kube.create({**listed, "metadata": metadata})
    kube.delete("Pod", "gentle")
    kube.delete("Pod", "abrupt")
    wait_for(lambda: kube.find("Pod", "abrupt") is None)
    assert abrupt.probe().status == 502
    assert gentle.measure(20) == {"1": 100}
    assert gentle.failures == []


def test_a_pod_takes_any_method_and_body(kube, traffic):
    serve(kube, traffic, "web")
    traffic.load().stop()
    connection = http.client.HTTPConnection(traffic.proxy)
    for method, body in [("POST", b"x" * 100_000), ("HEAD", None), ("PUT", iter([b"a", b"bc"]))]:
        connection.request(method, "/cart", body, {"Host": traffic.host()})
        response = connection.getresponse()
        assert (response.status, response.getheader("X-Pod")) == (200, "web")
        assert response.read() == (b"" if method == "HEAD" else b"1\n")
    connection.close()


def test_a_request_with_no_answer_is_a_failure():
    with Load(f"127.0.0.1:{free_port()}", "web.test") as load:
        wait_for(lambda: load.failures)
    assert "no answer: ConnectionRefusedError" in load.report()


def test_an_unknown_router_is_refused_by_name(traffic):
    with pytest.raises(ValueError, match="no route for 'istio', only for gatewayAPI, nginx"):
        traffic.canary("istio")
