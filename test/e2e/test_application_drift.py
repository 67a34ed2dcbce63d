"""Self-heal beside the others who write to an Application's objects."""

import base64
import json
import ssl

import pytest

from sluice_sandbox import ApiError
from support import HttpServer, Reply, wait_for
from support.applications import (
    NO_RETRY,
    Manifests,
    application,
    assert_quiet_after_restart,
    condition,
    conditions,
    config_map,
    container,
    deployment,
    job,
    refresh,
    release,
    service,
    settled,
)

pytestmark = pytest.mark.apply_role

ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def install(kube, repo, *objects, **spec):
    repo.publish(*objects)
    kube.apply(application("web", kube.namespace, repo.source(), syncPolicy=NO_RETRY, **spec))
    return settled(kube, "web")


def edit(kube, manager, kind, name, patch):
    path = f"{kube.path(kind, name)}?fieldManager={manager}"
    return kube.request("PATCH", path, patch, "application/merge-patch+json")


def repairs(kube):
    operation = kube.get("Application", "web")["status"]["operationState"]["operation"]
    return operation["sync"].get("autoHealAttemptsCount", 0)


def is_refused(kube, name):
    try:
        kube.request(
            "PATCH",
            kube.path("ConfigMap", name) + "?dryRun=All",
            {"data": {"a": "trial"}},
            "application/merge-patch+json",
        )
    except ApiError:
        return True
    return False


def in_namespace(kube):
    return {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}


def rule(group, resource, operations=("CREATE", "UPDATE")):
    return {
        "apiGroups": [group],
        "apiVersions": ["v1"],
        "operations": list(operations),
        "resources": [resource],
    }


def admit_only(kube, expression, **denial):
    """Adds a policy for changes to the namespace's ConfigMaps."""
    head = {"apiVersion": ADMISSION, "metadata": {"name": kube.namespace}}
    match = {
        "namespaceSelector": in_namespace(kube),
        "resourceRules": [rule("", "configmaps", ["UPDATE"])],
    }
    spec = {"matchConstraints": match, "validations": [{"expression": expression, **denial}]}
    kube.apply(head | {"kind": "ValidatingAdmissionPolicy", "spec": spec})
    binding = {"policyName": kube.namespace, "validationActions": ["Deny"]}
    kube.apply(head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})


def webhook(kube, kind, client, *rules):
    hook = {"name": "hook.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hook |= {"clientConfig": client, "namespaceSelector": in_namespace(kube), "rules": list(rules)}
    head = {"apiVersion": ADMISSION, "kind": f"{kind}WebhookConfiguration"}
    return head | {"metadata": {"name": kube.namespace}, "webhooks": [hook]}


@pytest.fixture
def admission(sandbox):
    """A server for webhooks, whose `client` is their clientConfig."""
    cluster = sandbox.cluster
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.certificate, cluster.key)
    with HttpServer(tls) as server:
        bundle = base64.b64encode(cluster.certificate.read_bytes()).decode()
        server.client = {"url": f"{server.url}/", "caBundle": bundle}
        yield server


def allow(request, patch=()):
    response = {"uid": request.json()["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
    response["patch"] = base64.b64encode(json.dumps(list(patch)).encode()).decode()
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return Reply(200, review)


def test_placeholders_are_left_to_their_controllers(kube, controller, repo, namespace, admission):
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    labels = {"part-of": namespace}
    whole = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}, "rules": []}
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
    hooks = webhook(kube, "Validating", admission.client | {"caBundle": "Cg=="})
    install(kube, repo, head | {"metadata": {"name": namespace}} | whole, hooks)

    edit(kube, "aggregator", "ClusterRole", namespace, {"rules": rules})
    kube.apply(head | {"metadata": {"name": f"{namespace}-part", "labels": labels}, "rules": rules})
    injected = kube.get(hooks["kind"], namespace)["webhooks"]
    injected[0]["clientConfig"] = admission.client
    edit(kube, "injector", hooks["kind"], namespace, {"webhooks": injected})
    assert_quiet_after_restart(kube, controller)
    assert repairs(kube) == 0
    assert kube.get("ClusterRole", namespace)["rules"] == rules


def test_a_rollout_keeps_its_workload_scaled_down(kube, controller, repo):
    def objects(image):
        ref = {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "name": "web",
            "scaleDown": "progressively",
        }
        spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "workloadRef": ref}
        spec["strategy"] = {"canary": {"steps": [{"setWeight": 50}]}}
        head = {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Rollout",
            "metadata": {"name": "web"},
        }
        return deployment("web", image, replicas=2), head | {"spec": spec}

    install(kube, repo, *objects("web:1"))
    wait_for(lambda: kube.get("Deployment", "web")["spec"]["replicas"] == 0)
    assert_quiet_after_restart(kube, controller)
    assert repairs(kube) == 0

    generation = kube.get("Deployment", "web")["metadata"]["generation"]
    release(kube, repo, *objects("web:2"))
    live = kube.get("Deployment", "web")
    assert (live["spec"]["replicas"], container(live)["image"]) == (0, "web:2")
    assert live["metadata"]["generation"] == generation + 1


def test_a_denied_dry_run_is_not_drift_for_long(kube, controller, repo):
    install(kube, repo, config_map("web", {"a": "1"}))
    admit_only(kube, "false")
    wait_for(lambda: is_refused(kube, "web"))
    assert_quiet_after_restart(kube, controller)
    assert repairs(kube) == 0


def test_repairs_end_in_a_condition_that_names_field_and_writer(kube, controller, repo, sluice):
    def image():
        return container(kube.get("Deployment", "web"))["image"]

    def set_image():
        spec = {"containers": [{"name": "main", "image": "web:other"}]}
        edit(kube, "image-bot", "Deployment", "web", {"spec": {"template": {"spec": spec}}})

    install(kube, repo, deployment("web", replicas=0), config_map("web", {"a": "1"}))
    for count in range(1, 6):
        set_image()
        wait_for(lambda: image() == "web:1" and repairs(kube) == count)  # noqa: B023
        settled(kube, "web")
    set_image()
    field = "spec.template.spec.containers[name=main].image, which image-bot has set"
    condition(kube, "web", "SelfHealWarning", field)

    controller.restart()
    edit(kube, "person", "ConfigMap", "web", {"data": {"a": "2"}})
    wait_for(lambda: kube.get("ConfigMap", "web")["data"] == {"a": "1"})
    condition(kube, "web", "SelfHealWarning", field)
    controller.settle("Application")
    assert (image(), repairs(kube)) == ("web:other", 6)

    sluice("sync", "application/web")
    assert conditions(settled(kube, "web")) == {}


def test_a_trusted_managers_fields_are_not_drift(kube, controller, repo):
    trusted = [{"kind": "ConfigMap", "managedFieldsManagers": ["tuner"]}]
    options = ["RespectIgnoreDifferences=true"]
    install(
        kube,
        repo,
        config_map("web", {"a": "1", "b": "1"}),
        ignoreDifferences=trusted,
        options=options,
    )
    edit(kube, "tuner", "ConfigMap", "web", {"data": {"a": "tuned"}})
    assert_quiet_after_restart(kube, controller)

    edit(kube, "person", "ConfigMap", "web", {"data": {"b": "edited"}})
    wait_for(lambda: kube.get("ConfigMap", "web")["data"] == {"a": "tuned", "b": "1"})
    release(kube, repo, config_map("web", {"a": "1", "b": "2"}))
    assert kube.get("ConfigMap", "web")["data"] == {"a": "tuned", "b": "2"}


def test_argocd_cm_ignores_fields_and_excludes_kinds(kube, controller, repo):
    prefix = "resource.customizations"
    settings = {
        f"{prefix}.ignoreDifferences.all": {"managedFieldsManagers": ["tuner"]},
        f"{prefix}.ignoreDifferences.apps_Deployment": {"jsonPointers": ["/spec/replicas"]},
        prefix: {"ConfigMap": {"ignoreDifferences": "jqPathExpressions: [.data.b]"}},
    }
    controller.configure(settings, "argocd-cm")
    objects = deployment("web", replicas=0), config_map("web", {"a": "1", "b": "1"})
    install(kube, repo, *objects, service("web"))
    edit(kube, "tuner", "ConfigMap", "web", {"data": {"a": "tuned"}})
    edit(kube, "person", "ConfigMap", "web", {"data": {"b": "edited"}})
    edit(kube, "person", "Deployment", "web", {"spec": {"replicas": 1}})
    assert_quiet_after_restart(kube, controller)
    assert repairs(kube) == 0

    controller.configure(settings | {"resource.exclusions": [{"kinds": ["Service"]}]}, "argocd-cm")
    condition(kube, "web", "ExcludedResourceWarning", "argocd-cm: Service web")
    release(kube, repo, *objects, service("other"))
    assert [each["metadata"]["name"] for each in kube.list("Service")] == ["web"]

    controller.configure({"resource.inclusions": "- kinds: Service"}, "argocd-cm")
    condition(
        kube, "web", "ComparisonError", "argocd-cm: resource.inclusions: [0].kinds: must be a list"
    )


def test_a_job_that_its_ttl_removes_is_not_run_again(kube, controller, repo):
    once = job("once")
    once["spec"]["ttlSecondsAfterFinished"] = 0
    install(kube, repo, once, config_map("web", {"a": "1"}))
    kube.delete("Job", "once", propagationPolicy="Background")
    wait_for(lambda: kube.find("Job", "once") is None)
    assert_quiet_after_restart(kube, controller)

    edit(kube, "person", "ConfigMap", "web", {"data": {"a": "2"}})
    wait_for(lambda: repairs(kube) == 1)
    settled(kube, "web")
    assert controller.writes().count("patch jobs once") == 1


def test_what_a_mutating_webhook_changes_is_not_drift(kube, controller, repo, admission):
    def mutate(request):
        stamp = {
            "op": "add",
            "path": "/metadata/labels",
            "value": {"seen": str(len(admission.requests))},
        }
        mirror = {"op": "add", "path": "/data/image", "value": "mirror/web"}
        return allow(request, [stamp, mirror])

    admission.route("/", mutate)
    kube.apply(webhook(kube, "Mutating", admission.client, rule("", "configmaps")))
    wait_for(lambda: "labels" in kube.apply(config_map("trial", {"image": ""}))["metadata"])
    install(kube, repo, config_map("web", {"image": "web"}))
    assert_quiet_after_restart(kube, controller)
    assert repairs(kube) == 0


def test_a_webhook_that_is_down_does_not_stop_its_own_repair(kube, controller, repo, admission):
    def review(request):
        return allow(request) if kube.find("Service", "webhook") else Reply(503)

    admission.route("/", review)
    hooks = webhook(kube, "Validating", admission.client, rule("", "configmaps"))
    install(kube, repo, service("webhook"), config_map("web", {"a": "1"}), hooks)
    controller.stop()
    kube.delete("Service", "webhook")
    wait_for(lambda: is_refused(kube, "web"))
    controller.restart()
    wait_for(lambda: kube.find("Service", "webhook"))
    settled(kube, "web")


def test_force_heeds_a_policy_that_calls_a_field_immutable(kube, repo):
    install(kube, repo, config_map("web", {"a": "1"}, sync_options="Force=true"))
    admit_only(
        kube, "object.data == oldObject.data", message="its data is immutable", reason="Forbidden"
    )
    wait_for(lambda: is_refused(kube, "web"))
    release(kube, repo, config_map("web", {"a": "2"}, sync_options="Force=true"))
    assert kube.get("ConfigMap", "web")["data"] == {"a": "2"}


def test_a_refused_change_is_not_synced_even_after_a_restart(kube, controller, repo):
    install(kube, repo, job("once"))
    release(kube, repo, job("once", image="job:2"), sync="OutOfSync", phase="Failed")
    controller.restart()
    refresh(kube, "web")
    settled(kube, "web", sync="OutOfSync", phase="Failed")


def test_an_empty_cluster_ip_is_left_to_the_server(kube, controller, repo):
    def blank(port):
        made = service("web")
        made["spec"] |= {"clusterIP": "", "ports": [{"port": port}]}
        return made

    install(kube, repo, blank(80))
    address = kube.get("Service", "web")["spec"]["clusterIP"]
    release(kube, repo, blank(81))
    assert kube.get("Service", "web")["spec"]["clusterIP"] == address
    assert_quiet_after_restart(kube, controller)


def test_a_deleted_namespace_comes_back_with_its_objects(kube, repo, namespace):
    own = f"{namespace}-own"
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": own}}
    inside = config_map("web")
    inside["metadata"]["namespace"] = own
    install(kube, repo, space, inside)
    uid = kube.get("ConfigMap", "web", own)["metadata"]["uid"]
    kube.delete("Namespace", own)
    wait_for(lambda: kube.get("ConfigMap", "web", own)["metadata"]["uid"] != uid)
    settled(kube, "web")
