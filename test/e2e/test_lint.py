"""`sluice lint` on files. These tests need no sandbox."""

import copy
import json
import subprocess

import pytest
import yaml

from support import SLUICE
from support.controller import check_for_sanitizer_report

GIT = "https://git.example.test/ops.git"
SPEC = {
    "project": "default",
    "source": {"repoURL": GIT, "path": "shop"},
    "destination": {"name": "in-cluster", "namespace": "shop"},
}
LIST = {"list": {"elements": [{"name": "east"}, {"name": "west"}]}}
GENERATORS = {
    "list": LIST,
    "empty list": {"list": {"elements": []}},
    "clusters": {"clusters": {}},
    "git": {"git": {"repoURL": GIT, "directories": [{"path": "*"}]}},
    "matrix": {"matrix": {"generators": [{"clusters": {}}, LIST]}},
}


def merged(base, changes):
    both = copy.deepcopy(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(both.get(key), dict)
        both[key] = merged(both[key], value) if nested else value
    return {key: value for key, value in both.items() if value is not None}


def argo(kind, spec, **metadata):
    metadata = merged({"name": "shop"}, metadata)
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def application(annotations=None, **spec):
    return argo("Application", merged(SPEC, spec), annotations=annotations)


def appset(generator=GENERATORS["clusters"], metadata=None, spec=None, **more):
    template = {
        "metadata": merged({"name": "shop-{{name}}"}, metadata or {}),
        "spec": merged(SPEC, spec or {}),
    }
    return argo("ApplicationSet", {"generators": [generator], "template": template, **more})


def go_appset(**more):
    return appset(metadata={"name": "shop-{{.name}}"}, goTemplate=True, **more)


def analysis(provider):
    return argo("AnalysisTemplate", {"metrics": [{"name": "errors", "provider": provider}]})


def core(kind, name, **rest):
    metadata = {"name": name, **rest.pop("metadata", {})}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest}


def secret(kind, **values):
    labels = {"argocd.argoproj.io/secret-type": kind}
    return core("Secret", "east", metadata={"labels": labels}, stringData=values)


def annotated(key, value):
    return core("Service", "shop", metadata={"annotations": {f"argocd.argoproj.io/{key}": value}})


def run(text, *flags):
    done = subprocess.run(
        [SLUICE, "lint", *flags], input=text, capture_output=True, text=True, check=False
    )
    check_for_sanitizer_report(done.stderr)
    return done


def lint(*objects, flags=()):
    """Returns the exit status, and each finding without its file and object."""
    done = run(yaml.safe_dump_all(objects, sort_keys=False), *flags, "-")
    return done.returncode, [line.split(": ", 2)[2] for line in done.stdout.splitlines()[:-1]]


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_every_fault_of_a_template_is_found_under_any_generator(generator):
    spec = {
        "source": {"plugin": {"name": "mine"}},
        "noSuchField": True,
        "syncPolicy": {"automated": {"prune": "{{prune}}"}},
    }
    status, findings = lint(appset(generator, spec=spec))
    assert (status, sorted(findings)) == (
        1,
        [
            "spec.template.spec.noSuchField: is not supported",
            "spec.template.spec.source.plugin: is not supported",
            "spec.template.spec.syncPolicy.automated.prune: must be true or false",
        ],
    )


def test_later_faults_keep_their_own_indexes_and_lines():
    steps = [{"setWeight": 200}, {"pause": {}}, {"setWieght": 5}, {"pause": {"duration": "10x"}}]
    spec = {"workloadRef": {"kind": "Deployment", "name": "shop"}}
    text = yaml.safe_dump(argo("Rollout", {**spec, "strategy": {"canary": {"steps": steps}}}))
    *findings, summary = run(text, "-").stdout.splitlines()
    assert summary == "1 object checked, 3 faults"
    wanted = [(0, "setWeight: 200"), (2, "setWieght"), (3, "10x")]
    for finding, (index, written) in zip(findings, wanted, strict=True):
        assert f"spec.strategy.canary.steps[{index}]" in finding
        assert written in text.splitlines()[int(finding.split(":")[1]) - 1]


FAULTS = {
    "the health check of example.com/Topic: line 2: 'end' expected": {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm"},
        "data": {"resource.customizations.health.example.com_Topic": "if obj.status then\n"},
    },
    "metadata.name: is required": argo("Application", SPEC, name=None),
    "metadata.annotations.argocd.argoproj.io/sync-wave: must be a string": application(
        {"argocd.argoproj.io/sync-wave": 1}
    ),
    'valueFiles[1]: no source has the ref "value"': application(
        source=None,
        sources=[
            {"repoURL": GIT, "ref": "values"},
            {"repoURL": GIT, "helm": {"valueFiles": ["$values/a.yaml", "$value/b.yaml"]}},
        ],
    ),
    "helm.valueFiles[0]: a URL must begin with https://": application(
        source={"helm": {"valueFiles": ["s3://example/values.yaml"]}}
    ),
    'helm.fileParameters[0].path: no source has the ref "ops"': appset(
        spec={"source": {"helm": {"fileParameters": [{"name": "a", "path": "$ops/{{name}}.txt"}]}}}
    ),
    "spec.template.metadata.name: is required": appset(metadata={"name": None}),
    "spec.template.spec.destination: needs either": appset(
        spec={"destination": {"name": None, "namespace": "{{name}}"}}
    ),
    'function "shout" is not defined': go_appset(spec={"project": "{{shout .name}}"}),
    "spec.templatePatch: ": go_appset(templatePatch="{{if .name}}"),
    "spec.template.spec.source.plugin: is not": go_appset(
        templatePatch="spec: {source: {plugin: {name: '{{.name}}'}}}"
    ),
    "spec.template.spec.sourceHydrator: is not": appset(
        {"clusters": {"template": {"spec": {"sourceHydrator": {"syncSource": {}}}}}}
    ),
    "spec.strategy.blueGreen.activeService: ": argo(
        "Rollout",
        {"workloadRef": {"kind": "Deployment", "name": "a"}, "strategy": {"blueGreen": {}}},
    ),
}


@pytest.mark.parametrize(("finding", "obj"), FAULTS.items(), ids=FAULTS)
def test_a_fault_is_reported_once(finding, obj):
    status, findings = lint(obj)
    assert status == 1
    assert len(findings) == 1, findings
    assert finding in findings[0]
    assert not findings[0].startswith("warning")


SUBSCRIBE = "notifications.argoproj.io/subscribe.on-sync-failed.slack"
UPDATER = "argocd-image-updater.argoproj.io"
WARNINGS = {
    "provider.wavefront: is not one of the built-in": analysis({"wavefront": {"query": "q"}}),
    f"metadata.annotations.{SUBSCRIBE}: is ignored": application({SUBSCRIBE: "oncall"}),
    f"spec.template.metadata.annotations.{SUBSCRIBE}": appset(
        LIST, metadata={"annotations": {SUBSCRIBE: "{{name}}"}}
    ),
    "image-list: is ignored": application({f"{UPDATER}/image-list": "a=b"}),
    "allow-tags: is ignored without": application({f"{UPDATER}/allow-tags": "any"}),
    "manifest-generate-paths: is ignored": annotated("manifest-generate-paths", "."),
    "sync-waves: is not an annotation": annotated("sync-waves", "1"),
    "sync-wave: must be a string": annotated("sync-wave", 1),
    '"Presync" is not a hook': annotated("hook", "Presync"),
    '"HookSucceded" is ignored': annotated("hook-delete-policy", "HookSucceded"),
    '"IgnoreExtra" is ignored': annotated("compare-options", "IgnoreExtra"),
    "syncPolicy: is not a field here": {**application(), "syncPolicy": {"automated": {}}},
    "metadata.finalizer: is not a field here": argo("Application", SPEC, finalizer=["a"]),
    "metadata.finalizers[0]: is not one": argo(
        "Application", SPEC, finalizers=["resource-finalizer.argocd.argoproj.io"]
    ),
    "metadata.name: the API server takes": argo("Application", SPEC, name="Shop\nfloor"),
    "kind: is not one that Sluice knows": argo("Aplication", SPEC),
    "spec.source: is ignored": application(sources=[SPEC["source"]]),
    "helm.values: is ignored": application(source={"helm": {"values": "a: 1", "valuesObject": {}}}),
    "helm.values: helm may not read it: line": application(source={"helm": {"values": "a: ["}}),
    "source.path: is ignored": application(source={"chart": "web", "targetRevision": "1.0.0"}),
    "source.chart: is ignored": application(
        source={"repoURL": "oci://example.test/charts", "chart": "web", "targetRevision": "1.0.0"}
    ),
    "repoURL: would be refused": application(source={"repoURL": "example.test/charts"}),
    "managedNamespaceMetadata: is ignored": application(
        syncPolicy={"managedNamespaceMetadata": {"labels": {"a": "b"}}}
    ),
    "ignoreDifferences[0]: names no field": application(ignoreDifferences=[{"kind": "Secret"}]),
    "spec.roles: is ignored": argo("AppProject", {"roles": [{"name": "ci"}]}),
    "spec.orphanedResources: is ignored": argo("AppProject", {"orphanedResources": {}}),
    "goTemplateOptions: is ignored": appset(goTemplateOptions=["missingkey=error"]),
    "metadata.name: has a Go template's tag": appset(metadata={"name": "{{ .name }}"}),
    "generators[0].clusters.template: is ignored": appset(
        {"matrix": {"generators": [{"clusters": {"template": {"spec": {"project": "a"}}}}, LIST]}}
    ),
    "rollingSync: is ignored": appset(strategy={"type": "AllAtOnce", "rollingSync": {}}),
    "generators[1]: a row has none of the mergeKeys": appset(
        {"merge": {"mergeKeys": ["name"], "generators": [LIST, {"list": {"elements": [{}]}}]}}
    ),
    "data.globalProjects: is ignored": core(
        "ConfigMap", "argocd-cm", data={"globalProjects": "[]", "helm.enable": "true"}
    ),
    "data.kustomize.buildOptions: is ignored in part: kustomize runs without --enable-exec": core(
        "ConfigMap", "argocd-cm", data={"kustomize.buildOptions": "--enable-helm --enable-exec"}
    ),
    "so it ignores dex.config, url": core(
        "ConfigMap", "argocd-cm", data={"dex.config": "a", "url": "b"}
    ),
    "data.applicationsetcontroller.policy: is ignored": core(
        "ConfigMap",
        "argocd-cmd-params-cm",
        data={"applicationsetcontroller.policy": "create-only", "server.insecure": "true"},
    ),
    "data.routerPlugins: is ignored": core(
        "ConfigMap", "argo-rollouts-config", data={"routerPlugins": "[{name: a}]"}
    ),
    "data.stepPlugin: is ignored": core("ConfigMap", "sluice-config", data={"stepPlugin": "[]"}),
    "stringData.enableLfs: is ignored": secret("repository", url=GIT, enableLfs="true"),
    "githubAppID: is missing, and a GitHub App needs it": secret(
        "repo-creds", url=GIT, githubAppPrivateKey="k"
    ),
    "config.awsAuthConfig.profile: is not supported": secret(
        "cluster",
        server="https://east.test",
        config=json.dumps({"awsAuthConfig": {"clusterName": "east", "profile": "p"}}),
    ),
    "the Secret is ignored": secret("repo", url=GIT),
}


@pytest.mark.parametrize(("finding", "obj"), WARNINGS.items(), ids=WARNINGS)
def test_what_is_ignored_is_a_warning_and_passes(finding, obj):
    status, findings = lint(obj)
    assert len(findings) == 1, findings
    assert findings[0].startswith("warning: ")
    assert finding in findings[0]
    assert status == 0


CLEAN = {
    "tags in fields that are checked": go_appset(
        spec={
            "source": {
                "repoURL": "{{.url}}",
                "chart": "{{.chart}}",
                "kustomize": {"replicas": [{"name": "a", "count": "{{.count}}"}]},
            },
            "destination": {"name": "{{.name}}", "server": "{{.server}}"},
            "syncPolicy": {
                "syncOptions": ["CreateNamespace={{.create}}"],
                "retry": {"backoff": {"duration": "{{.wait}}"}},
                "managedNamespaceMetadata": {"labels": {"a": "b"}},
            },
        }
    ),
    "a patch that brings the source": go_appset(
        spec={"source": None}, templatePatch="{{if .a}}spec: {source: {{toJson .a}}}{{end}}"
    ),
    "a wave from a tag": appset(
        metadata={"annotations": {"argocd.argoproj.io/sync-wave": "{{w}}"}}
    ),
    "Helm's tags in a flat template": appset(
        spec={"source": {"helm": {"values": "a: {{ .Release.Name }}"}}}
    ),
    "a variable in a value file": application(
        source={"helm": {"valueFiles": ["$ARGOCD_APP_NAME/*.yaml", "https://example.test/a.yaml"]}}
    ),
    "a pattern within a tag": go_appset(
        spec={"source": {"helm": {"valueFiles": ['{{regexFind "a.*" .name}}.yaml']}}}
    ),
    "a generated name": argo("Application", SPEC, name=None, generateName="shop-"),
    "a finalizer's other form": argo(
        "Application", SPEC, finalizers=["resources-finalizer.argocd.argoproj.io/background"]
    ),
    "a plugin that may be listed elsewhere": analysis({"plugin": {"acme/check": {}}}),
    "another project's kind": argo("CronWorkflow", {}),
    "a Secret with Argo CD's own keys": secret(
        "repository", url=GIT, type="git", name="ops", enableLfs="false", password="p"
    ),
}


@pytest.mark.parametrize("obj", CLEAN.values(), ids=CLEAN)
def test_no_false_alarm(obj):
    assert lint(obj, flags=["--strict"]) == (0, [])


@pytest.mark.parametrize(
    ("provider", "good", "bad"),
    [
        ("datadog", "default(result, 0) < 1", "result[0] < 1"),
        ("newRelic", "result[1].rate > 1", "result < 5"),
        ("influxdb", "result[3] < 1", "result < 1"),
        ("cloudWatch", "result[1].Values[2] < 1", "result[0] >= 0.99"),
    ],
)
def test_a_condition_must_fit_its_providers_result(provider, good, bad):
    queries = {"metricDataQueries": [{"id": "a", "expression": "1"}]}
    template = analysis({provider: queries if provider == "cloudWatch" else {"query": "q"}})
    template["spec"]["metrics"][0] |= {"successCondition": good, "failureCondition": bad}
    status, (warning,) = lint(template)
    assert status == 0
    assert f"failureCondition: does not fit the result of {provider}, which is" in warning


def test_a_template_that_does_not_declare_an_argument():
    template = analysis({"datadog": {"query": "{{ args.a }} {{args.b-c}}"}})
    template["spec"]["args"] = [{"name": "a"}]
    status, (warning,) = lint(template)
    assert status == 0
    assert "spec.metrics[0].provider.datadog.query: failed to resolve {{args.b-c}}; decl" in warning


def test_a_provider_is_known_from_a_list_that_comes_later():
    plugins = {"metricProviderPlugins": "[{name: wavefront, location: 'file:///wavefront'}]"}
    config = core("ConfigMap", "sluice-config", data=plugins)
    assert lint(analysis({"wavefront": {}}), config) == (0, [])


def test_warnings_are_counted_apart_and_fail_only_when_strict():
    text = yaml.safe_dump(application({SUBSCRIBE: "oncall"}))
    assert run(text, "-").stdout.endswith("\n1 object checked, 0 faults, 1 warning\n")
    assert run(text, "--strict", "-").returncode == 1


def test_a_set_whose_rows_each_differ_is_cut_short():
    rows = {"list": {"elements": [{"name": f"n{number}"} for number in range(200)]}}
    status, findings = lint(appset(rows, spec={"syncPolicy": {"syncOptions": ["{{name}}"]}}))
    assert (status, len(findings)) == (1, 51)
    assert findings[-1] == "warning: further findings are left out"


@pytest.mark.parametrize(
    "values",
    [
        {"server": "https://east.test", "config": '{"bearerToken": hunter2}'},
        {"server": "https://east.test", "config": '{"tlsClientConfig": {"keyData": "hunter2!"}}'},
        {"server": "https://admin:hunter2@east.test", "config": "[]"},
    ],
)
def test_no_value_of_a_secret_is_printed(values):
    _, (finding,) = lint(secret("cluster", **values))
    assert "hunter2" not in finding


@pytest.mark.parametrize("flags", [[], ["--context=east", "-"]])
def test_misuse(flags):
    done = run("", *flags)
    assert done.returncode == 2
    assert "--cluster" in done.stderr
