apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/analysisruns.yaml
  - crds/analysistemplates.yaml
  - crds/applications.yaml
  - crds/applicationsets.yaml
  - crds/appprojects.yaml
  - crds/clusteranalysistemplates.yaml
  - crds/diffs.yaml
  - crds/experiments.yaml
  - crds/rollouts.yaml
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
