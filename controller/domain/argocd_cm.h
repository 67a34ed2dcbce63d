/* argocd_cm.h: Argo CD's settings, in the ConfigMap argocd-cm of the home namespace. */
#pragma once

#include "pass/pass.h"

#define SL_ARGOCD_CM "argocd-cm"

/* The ConfigMap's `data`, or NULL if there is none. */
const json_t *sl_argocd_cm(sl_pass *pass);

/* What it means that a key is set. */
typedef enum sl_setting_effect {
    SL_SETTING_APPLIES,    /* Sluice reads it, or does what it says in any case */
    SL_SETTING_FOR_PEOPLE, /* it concerns Argo CD's API server, web interface or logins */
    SL_SETTING_MINOR,      /* it is ignored, and changes no sync that Sluice knows of */
    SL_SETTING_MISSED,     /* it is ignored, and would change a sync */
} sl_setting_effect;

/* For the last two, *ret_cause is "is ignored: " and what Sluice does instead. Otherwise it is
 * NULL. */
sl_setting_effect sl_argocd_cm_effect(sl_arena *arena, const json_t *data, const char *key,
                                      const char **ret_cause);
