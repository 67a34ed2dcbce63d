/* search.h: what the dashboard's filter looks through, besides what the overview shows. */
#pragma once

#include "pass/pass.h"

/* Gives the node of a Rollout, an Application or a set these members:
 *
 *     versions   the versions that it runs or is to run, each as "NAME:VERSION"
 *     members    of a set: its Applications that are not left out, childless, with `versions` */
void sl_search_add(sl_pass *pass, const sl_object *object, json_t *node);
