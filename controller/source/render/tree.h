/* tree.h: one source on disk, and what the tools that render it have in common. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "domain/remote_resource.h"
#include "source/job.h"

/* The job's result, which all of its sources add to. */
typedef struct sl_tree_output {
    json_t *manifests;
    size_t bytes;        /* as JSON, with every alias expanded */
    json_t *lookups;     /* NULL until helm has run */
    json_t *inputs;      /* a digest for each source, if helm has run */
    json_t *charts;      /* those that were fetched, as source/chart.h lists them */
    const char *warning; /* about a chart; or NULL */
} sl_tree_output;

typedef struct sl_tree {
    sl_arena *arena;
    sl_job_context *context;
    json_t *input;       /* of the job */
    json_t *source;      /* this source's entry in the input */
    json_t *spec;        /* as written, with the overrides that the repository holds */
    const char *root;    /* of its checkout or chart. Nothing outside may be read. */
    const char *folder;  /* what `path` names */
    const char *scratch; /* for files of our own */
    const json_t *refs;  /* the root of each source that has a `ref`, by that name */
    const sl_repository *repository;
    sl_tree_output *output;
    size_t first_manifest, end_manifest; /* its own part of the output, once it is rendered */
    const char *inputs;                  /* of a chart: see inputs.h */
} sl_tree;

/* Each appends to the output. */
int sl_render_helm(sl_tree *tree, sl_error *err);
int sl_render_kustomize(sl_tree *tree, sl_error *err);
int sl_render_directory(sl_tree *tree, sl_error *err);
int sl_render_jsonnet(sl_tree *tree, const char *file, sl_error *err);

/* Sets a Git source's `folder`, and takes in the overrides that it holds for the Application. */
int sl_tree_locate(sl_tree *tree, sl_error *err);

bool sl_tree_is_git(const sl_tree *tree);

/* Sets a Git source's `root`. */
int sl_tree_borrow(sl_tree *tree, sl_error *err);

/* What the project may fetch on behalf of that repository. */
sl_remote_access sl_tree_access(const sl_tree *tree, const sl_repository *parent);
/* The source's pin for a remote resource, and where to fetch it. */
int sl_tree_open_remote(const sl_tree *tree, const sl_repository *parent,
                        sl_remote_resource resource, sl_pin *ret_pin,
                        sl_repository **ret_repository, sl_error *err);

/* Fails with -EREMOTE if a submodule under that folder could not be fetched. */
int sl_tree_check_submodules(const sl_tree *tree, const char *folder, sl_error *err);

/* A Git source's files are shared with other jobs. Call this before changing any: it moves `root`
 * and `folder` to a checkout of the tree's own. */
int sl_tree_unshare(sl_tree *tree, sl_error *err);

/* "folder/name" */
const char *sl_tree_join(const sl_tree *tree, const char *folder, const char *name);
bool sl_tree_has(const sl_tree *tree, const char *folder, const char *name);

/* The real path of `name` as seen from `folder`, or from `root` if it begins with a slash. Fails
 * with -EPERM if it leads out of `root`, with -EREMOTE if it leads into a submodule that could not
 * be fetched, and with -ENOENT. */
int sl_tree_confine(const sl_tree *tree, const char *root, const char *folder, const char *name,
                    const char **ret, sl_error *err);

/* A file of at most one YAML document. *ret lives in the arena. */
int sl_tree_read(const sl_tree *tree, const char *path, json_t **ret, sl_error *err);

/* The text with $ARGOCD_APP_NAME and Argo CD's other build variables filled in. */
const char *sl_tree_expand(const sl_tree *tree, const char *text);

/* Appends the objects in YAML text, and the items of any List. */
int sl_tree_collect(sl_tree *tree, const sl_buf *text, sl_error *err);
/* The same for an array of documents. */
int sl_tree_add(sl_tree *tree, json_t *documents, sl_error *err);

/* Runs a program in the tree's folder, with no way to a cluster but that kubeconfig. In the
 * controller it is confined to its sources and the scratch folder. */
int sl_tree_execute(const sl_tree *tree, sl_strings argv, const char *kubeconfig, sl_buf *output,
                    sl_error *err);
/* Runs one with no way at all, and collects what it prints. */
int sl_tree_run(sl_tree *tree, sl_strings argv, sl_error *err);
