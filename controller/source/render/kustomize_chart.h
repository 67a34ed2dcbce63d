/* kustomize_chart.h: an entry of `helmCharts`. Sluice runs helm for it, and gives kustomize the
 * objects as a base, so that kustomize runs no program and fetches nothing. */
#pragma once

#include "domain/remote_resource.h"
#include "source/render/tree.h"

typedef struct sl_kustomize_chart {
    json_t *entry;         /* with the members of `helmCharts` */
    const char *field;     /* "helmCharts[0]" */
    const char *home;      /* its chartHome */
    const char *namespace; /* may be NULL */

    /* The rest is filled in by whoever finds its files. All are real paths. */
    const char *folder;
    const char *values_file; /* NULL for the chart's own values.yaml */
    sl_strings more_values;
    const char *base; /* the folder for its objects */
} sl_kustomize_chart;

typedef SL_LIST(sl_kustomize_chart) sl_kustomize_charts;

/* Takes the charts out of a kustomization. */
int sl_kustomize_charts_take(sl_arena *arena, json_t *kustomization, sl_kustomize_charts *ret,
                             sl_error *err);
/* Adds the charts of a generator's configurations, if they are all HelmChartInflationGenerators. */
bool sl_kustomize_charts_of_generator(sl_arena *arena, json_t *documents, const char *field,
                                      sl_kustomize_charts *ret);

/* A member of its entry as text, or NULL. */
const char *sl_kustomize_chart_text(sl_arena *arena, const sl_kustomize_chart *chart,
                                    const char *key);
/* Where kustomize would look for it first, from its kustomization's folder. */
const char *sl_kustomize_chart_path(sl_arena *arena, const sl_kustomize_chart *chart);
/* Where it comes from otherwise. False if it names no repo. */
bool sl_kustomize_chart_remote(sl_arena *arena, const sl_kustomize_chart *chart,
                               sl_remote_resource *ret);

/* Runs helm, and writes the chart's `base`. *ret_inputs is as in inputs.h. */
int sl_kustomize_chart_inflate(const sl_tree *tree, const sl_kustomize_chart *chart,
                               sl_strings more_api_versions, const char **ret_inputs,
                               sl_error *err);
