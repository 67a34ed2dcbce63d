/* fields.h: the fields in which two states of an object differ. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* A mapping is never a field: its members are. An element that only one list has is one field. */
typedef struct diff_field {
    const char *path;        /* "spec.containers[name=web].image" */
    const json_t *from, *to; /* lent; NULL where the field is absent */
} diff_field;

typedef SL_LIST(diff_field) diff_fields;

typedef struct diff_states {
    const json_t *before, *after;
    /* Optional: what the source says. A new field that it lacks is a default, and is left out. */
    const json_t *stated;
    bool partial; /* `after` has no defaults, so a member that it lacks counts as unchanged */
} diff_states;

/* Paths begin with `root`, which may be "". */
diff_fields diff_fields_between(sl_arena *arena, const char *root, diff_states states);

bool diff_is_list_of_scalars(const json_t *value);
/* Whether it is a value that the API server mostly leaves out: "", 0, false, [] or {}. */
bool diff_is_empty(const json_t *value);
