/* annotation_list.h: a bounded list of JSON objects in one annotation, oldest first. It is for what
 * Argo's CRDs have no status field for. */
#pragma once

#include "pass/pass.h"

typedef struct sl_annotation_list {
    const char *key;
    size_t max_items, max_bytes;
} sl_annotation_list;

/* Always an array of objects. What cannot be read counts as absent. */
json_t *sl_annotation_list_read(sl_arena *arena, const json_t *object,
                                const sl_annotation_list *list);

/* Sets the annotation in `object`. The oldest items are dropped until the rest fits the list's
 * limits, and the room that the API server leaves beside the other annotations. */
void sl_annotation_list_write(sl_arena *arena, json_t *object, const sl_annotation_list *list,
                              const json_t *items);

/* An object with just a copy of self's annotations, to be changed and then saved. */
json_t *sl_annotations_draft(sl_pass *pass);
/* Lists a patch of self, unless the draft is unchanged. */
void sl_annotations_save(sl_pass *pass, const json_t *draft);
