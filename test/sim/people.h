/* people.h: what people do. They reach the API server at once, and meet no fault. */
#pragma once

#include "pass/command.h"
#include "world.h"

void sim_create(world *w, const sl_kind *kind, json_t *object);
/* These do nothing if there is no such object. */
void sim_edit(world *w, const sl_kind *kind, const char *name, json_t *patch);
void sim_delete(world *w, const sl_kind *kind, const char *name);
/* Deletes one of these, if there is any. */
void sim_delete_any(world *w, sl_objects objects);

/* As the command line does it. Returns whether the command was accepted. */
bool sim_command(world *w, const sl_kind *kind, const char *name, sl_command_fn *apply_command,
                 sl_command command);
/* What `sluice status` shows of an object. It lasts for the run. */
json_t *sim_status_tree(world *w, sl_ref ref);
