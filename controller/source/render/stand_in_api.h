/* stand_in_api.h: what the server of stand_in.h answers. No I/O. */
#pragma once

#include <stdbool.h>

#include "source/render/stand_in.h"

typedef struct sl_stand_in_api {
    sl_stand_in_view view;
    json_t *kinds; /* {GROUP: {VERSION: [KIND]}} */
    bool asked_too_much;
} sl_stand_in_api;

/* The result lives in the arena. */
sl_stand_in_api sl_stand_in_api_of(sl_arena *arena, sl_stand_in_view view);

/* A new reference to the body for a path such as "api/v1/Secret", or NULL for "not found". `url`
 * and `accept` may be NULL. *ret_type is set only if the body is not plain JSON. */
json_t *sl_stand_in_answer(sl_stand_in_api *server, sl_arena *arena, const char *url,
                           const char *accept, const char **ret_type);
