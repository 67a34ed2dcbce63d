/* argo.h: those of Argo's labels, annotations and finalizers that several planners read. */
#pragma once

#define SL_ARGOCD "argocd.argoproj.io/"
#define SL_REFRESH_ANNOTATION SL_ARGOCD "refresh"
#define SL_TRACKING_ANNOTATION SL_ARGOCD "tracking-id"

#define SL_RESOURCES_FINALIZER "resources-finalizer.argocd.argoproj.io"
#define SL_PRE_DELETE_FINALIZER "pre-delete-finalizer.argocd.argoproj.io"
#define SL_POST_DELETE_FINALIZER "post-delete-finalizer.argocd.argoproj.io"

#define SL_HASH_LABEL "rollouts-pod-template-hash"
#define SL_REVISION_ANNOTATION "rollout.argoproj.io/revision"
#define SL_WORKLOAD_GENERATION_ANNOTATION "rollout.argoproj.io/workload-generation"
