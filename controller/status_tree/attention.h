/* attention.h: the overview that the dashboard opens on. */
#pragma once

#include "pass/pass.h"

/* sl_overview(), whose nodes may also have these members:
 *
 *     pending          as in command_state.h
 *     waitsForPerson
 *     troubled         of a set: its Applications that are failing, held or under way, childless
 *     coveredBy        of a Rollout: the troubled Application that has it, and tells the same
 *
 * If `searchable`, they also have those of search.h. */
json_t *sl_attention(sl_pass *pass, const char *namespace, bool searchable);
