/* kustomize_walk.h: follows a kustomization to all that kustomize would load, and refuses what is
 * outside of the source.
 *
 * A survey changes and fetches nothing. If it finds what kustomize may not get for itself, a second
 * walk over a private checkout fetches that, and rewrites the kustomizations to name local copies.
 * kustomize always runs under its own rule that a file is in its kustomization's folder. */
#pragma once

#include "source/render/kustomize_chart.h"

typedef struct sl_kustomize_walk {
    sl_tree *tree;
    bool rewrites;     /* it is the second walk */
    bool unrestricted; /* as in domain/build_options.h */
    bool stays;        /* it is a survey of one kustomization, without its bases */

    bool needs_rewriting;
    json_t
        *remotes; /* as SL_JOB_GIT_REMOTES gives them; without those of remote bases in a survey */
    sl_kustomize_charts charts; /* with their files, and yet to be inflated */
    sl_strings folders;         /* of the kustomizations */
    json_t *titles;             /* what each copy is of, by its name */

    json_t *visits, *checkouts;
    int depth;
} sl_kustomize_walk;

sl_kustomize_walk sl_kustomize_walk_new(sl_tree *tree);

/* Walks from the tree's folder. `kustomization` stands for the file there, and is changed. */
int sl_kustomize_walk_from(sl_kustomize_walk *walk, json_t *kustomization, sl_error *err);
