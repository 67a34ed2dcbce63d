# Fields that Sluice does not implement are kept, so that the Rollout's status can refuse them by name.
#
# When a server-side apply removes the last member of an object, the server makes the object null. So
# the optional objects are nullable, and `canary`, which must stay, has a member with a default.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
    shortNames: [ro]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.HPAReplicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - {name: Desired, type: integer, jsonPath: .spec.replicas}
        - {name: Current, type: integer, jsonPath: .status.replicas}
        - {name: Up-to-date, type: integer, jsonPath: .status.updatedReplicas}
        - {name: Available, type: integer, jsonPath: .status.availableReplicas}
        - {name: Step, type: integer, jsonPath: .status.currentStepIndex}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: Runs pods like a Deployment, and moves them to a new template in steps.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                replicas:
                  description: How many pods to run.
                  type: integer
                  format: int32
                  default: 1
                selector:
                  description: The labels of the pods. With a workloadRef it defaults to the workload's.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
                template:
                  description: The pod. Any change to it starts a release.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                workloadRef:
                  description: A Deployment, ReplicaSet or PodTemplate to take the template from.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string}
                    name: {type: string}
                    scaleDown:
                      description: When a Deployment gives up its own pods (never, onsuccess or progressively).
                      type: string
                minReadySeconds:
                  description: How long a pod must be ready to count as available.
                  type: integer
                  format: int32
                paused:
                  description: Stops all steps and all resizing.
                  type: boolean
                progressDeadlineSeconds:
                  description: How long without progress makes the Rollout Degraded; 600 by default.
                  type: integer
                  format: int32
                progressDeadlineAbort:
                  description: Whether passing that deadline also aborts the release.
                  type: boolean
                restartAt:
                  description: From this time on, older pods are evicted a few at a time.
                  type: string
                  format: date-time
                revisionHistoryLimit:
                  description: How many old ReplicaSets to keep; 10 by default.
                  type: integer
                  format: int32
                rollbackWindow:
                  description: How many revisions back the Rollout may go without running its steps.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    revisions: {type: integer, format: int32}
                analysis:
                  description: How many old AnalysisRuns to keep; 5 of each kind by default.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    successfulRunHistoryLimit: {type: integer, format: int32}
                    unsuccessfulRunHistoryLimit: {type: integer, format: int32}
                strategy:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    blueGreen:
                      type: object
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        activeService:
                          description: The Service that moves to the new pods at the promotion.
                          type: string
                        previewService:
                          description: A Service that gets the new pods as soon as they are available.
                          type: string
                        previewReplicaCount:
                          description: How many new pods run before the promotion; all by default.
                          type: integer
                          format: int32
                        autoPromotionEnabled:
                          description: With false, the release waits for a person.
                          type: boolean
                        autoPromotionSeconds:
                          description: How long the release waits before it is promoted.
                          type: integer
                          format: int32
                        scaleDownDelaySeconds:
                          description: How long the former active pods stay; 30 by default.
                          type: integer
                          format: int32
                    canary:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        maxSurge:
                          description: Pods allowed above replicas, as a count or a percentage; 25% by default.
                          x-kubernetes-int-or-string: true
                        maxUnavailable:
                          description: Pods that may be missing, as a count or a percentage; 25% by default.
                          x-kubernetes-int-or-string: true
                        replicaProgressThreshold:
                          description: How many of the canary's pods must be available; all by default.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            type: {type: string, description: Percent or Pods.}
                            value: {type: integer, format: int32}
                        dynamicStableScale:
                          description: Whether the stable side has only the pods for its weight. It needs a router.
                          type: boolean
                          default: false
                        trafficRouting:
                          description: The routers that split the traffic (istio, nginx, alb, traefik, plugins).
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        pingPong:
                          description: Two Services that take turns in being the stable one.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        scaleDownDelaySeconds:
                          description: How long the former stable pods stay after a promotion; 30 by default.
                          type: integer
                          format: int32
                        abortScaleDownDelaySeconds:
                          description: How long an aborted canary's pods stay; 30 by default, and with 0 for ever.
                          type: integer
                          format: int32
                        canaryService:
                          description: A Service to point at the canary's pods.
                          type: string
                        stableService:
                          description: A Service to point at the stable pods.
                          type: string
                        canaryMetadata:
                          description: Labels and annotations that pods have while they are the canary.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        stableMetadata:
                          description: Labels and annotations that pods have while they are stable.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        antiAffinity:
                          description: Keeps the canary's pods off the nodes of the stable ones.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        analysis:
                          description: An analysis that runs beside the steps, from startingStep on.
                          type: object
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        steps:
                          description: What a release goes through, in order. Each step has one member.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              setWeight:
                                description: The canary's share of the traffic, or without a router of the pods.
                                type: integer
                                format: int32
                              pause:
                                description: Waits for the duration, or without one for a promotion.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  duration: {x-kubernetes-int-or-string: true}
                              analysis:
                                description: Runs analysis templates and waits for their verdict.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              plugin:
                                description: Calls a step plugin until it gives a verdict.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  name: {type: string}
                                  config: {x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase: {type: string, description: "Healthy, Progressing, Paused or Degraded."}
                message: {type: string, description: Why the Rollout is not Healthy.}
                observedGeneration: {type: string}
                currentPodHash: {type: string, description: The hash of the template in the spec.}
                stableRS: {type: string, description: The hash of the last template that was promoted.}
                currentStepIndex: {type: integer, format: int32, description: From 0.}
                abort: {type: boolean, description: "Set it to abort the release, and clear it to retry."}
                promoteFull: {type: boolean, description: Set it to skip all remaining steps.}
                replicas: {type: integer, format: int32}
                updatedReplicas: {type: integer, format: int32}
                readyReplicas: {type: integer, format: int32}
                availableReplicas: {type: integer, format: int32}
                HPAReplicas: {type: integer, format: int32}
                selector: {type: string}
