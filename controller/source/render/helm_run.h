/* helm_run.h: one run of `helm template`, against a stand-in for the destination. */
#pragma once

#include "source/render/tree.h"

typedef struct sl_helm_run {
    const char *release;        /* NULL if a flag gives it */
    const char *chart;          /* its folder */
    sl_strings flags;           /* values, the namespace and switches, each as one word */
    const char *kube_version;   /* optional: in place of the destination's */
    const json_t *api_versions; /* optional: in place of the destination's custom kinds */
    sl_buf *text;               /* optional: gets the objects as helm wrote them, too */
} sl_helm_run;

/* Appends the chart's objects to the tree's output, and what the chart looked up. */
int sl_helm_template(sl_tree *tree, sl_helm_run run, sl_error *err);
