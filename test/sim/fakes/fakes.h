/* fakes.h: the engine's surroundings. Each file here defines the functions of one of the product's
 * headers, or of a library, and the linker takes them in place of the real ones. */
#pragma once

#include <uv.h>

#include "world.h"

#define SIM_HOME_SERVER "https://home.test"
/* The end of every error that is the simulator's doing. */
#define SIM_INJECTED " (injected)"

/* Its timers become appointments of this world, and so does the process's clock. */
void sim_loop_init(world *w, uv_loop_t *loop);

/* The world of the last sim_loop_init(). */
world *sim_present_world(void);

/* As sl_json_load_stored(), but the tree is shared. The run fails if a pass changes it, at the
 * latest when all are forgotten. */
json_t *sim_parse_shared(const char *text);
void sim_parse_forget_all(world *w);

/* Connects a new process. Only SIM_HOME_SERVER ever answers it. */
void sim_network_open(world *w);
/* The process is killed. Each request that is on its way arrives now, or never. */
void sim_network_cut(world *w);
/* Breaks the open watches of a kind that cannot be read now. */
void sim_network_break_unreadable(world *w);
/* The API server's log has grown. */
void sim_network_notice(world *w);
