/* outputs.h: the tag {{outputs.NAME}}, by which a text names an output of an earlier step. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* How many of the first bytes may be part of an output's name. */
size_t sl_output_name_length(const char *text);

typedef struct sl_output_tag {
    const char *start, *end; /* within the text */
    const char *name;
} sl_output_tag;

/* Finds the first tag. Any other {{...}} is only text. */
bool sl_output_tag_find(sl_arena *arena, const char *text, sl_output_tag *ret);

/* The first name that any string within the value has in a tag, or NULL. */
const char *sl_output_first_named(sl_arena *arena, json_t *value);
