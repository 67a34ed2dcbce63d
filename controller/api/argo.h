/* argo.h: those of Argo's labels, annotations and finalizers that several planners read. */
#pragma once

#define SL_ARGOCD "argocd.argoproj.io/"
#define SL_REFRESH_ANNOTATION SL_ARGOCD "refresh"
#define SL_TRACKING_ANNOTATION SL_ARGOCD "tracking-id"

#define SL_RESOURCES_FINALIZER "resources-finalizer.argocd.argoproj.io"
#define SL_PRE_DELETE_FINALIZER "pre-delete-finalizer.argocd.argoproj.io"
#define SL_POST_DELETE_FINALIZER "post-delete-finalizer.argocd.argoproj.io"

#define SL_HASH_LABEL "rollouts-pod-template-hash"
/* While some of a ReplicaSet's pods are drained, the others have it as "true", and so has the
 * selector of their Service. */
#define SL_SERVING_LABEL "sluice.dev/serving"
#define SL_SCALE_DOWN_DEADLINE_ANNOTATION "scale-down-deadline"
#define SL_MANAGED_BY_ANNOTATION "argo-rollouts.argoproj.io/managed-by-rollouts"
#define SL_REVISION_ANNOTATION "rollout.argoproj.io/revision"
#define SL_WORKLOAD_GENERATION_ANNOTATION "rollout.argoproj.io/workload-generation"
