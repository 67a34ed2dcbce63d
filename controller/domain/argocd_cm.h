/* argocd_cm.h: Argo CD's settings, in the ConfigMap argocd-cm of the home namespace. */
#pragma once

#include "pass/pass.h"

#define SL_ARGOCD_CM "argocd-cm"

/* The ConfigMap's `data`, or NULL if there is none. */
const json_t *sl_argocd_cm(sl_pass *pass);
