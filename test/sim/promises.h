/* promises.h: what must hold whatever the scenario. Numbers are those of docs/architecture.md. */
#pragma once

#include "world.h"

/* The value of the key `token` in the Secret `keys`, which every run has. */
#define SIM_SECRET "hunter2"
#define SIM_SECRET_REF "{secretKeyRef: {name: keys, key: token}}"

/* Creates that Secret, and often neighbours that cannot work and must harm nobody (8). */
void sim_promises_begin(world *w);

/* No Secret's value is in what the controller writes or logs (8). */
void sim_check_public(world *w, const json_t *value, const char *place);
void sim_check_public_text(world *w, const char *text, const char *place);

/* An object that the controller wrote is small (7), and says why it is not Healthy (6). */
void sim_check_written(world *w, const sim_change *change);
/* Fails unless `message` has these words in it (5, 6). */
void sim_check_says(world *w, const char *what, const char *message, const char *words);
/* The neighbours say what is wrong with them, and nothing was made for them (5, 6). */
void sim_check_neighbours(world *w);
