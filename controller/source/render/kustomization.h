/* kustomization.h: a kustomization, and what it refers to. Its keys may be in any case. */
#pragma once

#include "source/render/tree.h"

typedef enum sl_reference_role {
    SL_REFERS_TO_RESOURCE,  /* a file of objects, or a base */
    SL_REFERS_TO_COMPONENT, /* a folder */
    SL_REFERS_TO_PLUGIN, /* the same as a resource, or inline YAML, with plugins' configurations */
    SL_REFERS_TO_FILE,
    SL_REFERS_TO_KEYED_FILE, /* "[KEY=]PATH", for a ConfigMap or a Secret */
} sl_reference_role;

typedef struct sl_reference {
    sl_reference_role role;
    const char *field;  /* "patches[2].path" */
    const char *target; /* a path or a URL, unless it is inline YAML */
    const char *key;    /* of a keyed file; its base name unless one is written */
    json_t *value;      /* the string in the kustomization */
} sl_reference;

typedef SL_LIST(sl_reference) sl_references;

/* The path of the kustomization in a folder, or NULL. */
const char *sl_kustomization_in(const sl_tree *tree, const char *folder);

/* Every place from which kustomize would load something, but for charts. */
int sl_kustomization_references(sl_arena *arena, json_t *kustomization, sl_references *ret,
                                sl_error *err);
void sl_reference_redirect(sl_arena *arena, const sl_reference *reference, const char *path);

/* The member of that name, or NULL. */
json_t *sl_kustomization_get(const json_t *object, const char *key);
void sl_kustomization_remove(json_t *object, const char *key);
/* The same for a list, which is made if it is missing. */
json_t *sl_kustomization_list(json_t *object, const char *key);

/* The kustomization in the tree's folder, as `kustomize edit` would leave it after taking the
 * source's options. The file stays as it is. */
int sl_kustomization_edited(const sl_tree *tree, json_t **ret, sl_error *err);
