/* stuck_pods.h: replaces the pod that keeps a StatefulSet from taking a sync.
 *
 * A StatefulSet waits for each pod to be ready before it touches any, even a pod that was made from
 * a template which has since been rolled back or mended. Kubernetes leaves it to a person to delete
 * that pod. */
#pragma once

#include "plan/application/inventory.h"

/* `syncing` is the running operation's target, or NULL. Sets the condition StuckPodWarning while a
 * deletion is refused. */
void app_replace_stuck_pods(app_context *app, app_inventory inventory, const app_target *syncing);
