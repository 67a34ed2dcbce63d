/* scheduler.h: decides when each object is planned, and carries out what its pass decided. An
 * object has one pass under way at most. Only the leader has a scheduler. Loop thread only. */
#pragma once

#include "engine/async_calls.h"
#include "engine/planner_table.h"

typedef struct sl_scheduler sl_scheduler;

/* A planner, and a table whose objects it plans. */
typedef struct sl_registration {
    const sl_planner *planner;
    const sl_table *table;
} sl_registration;
typedef SL_LIST(sl_registration) sl_registrations;

/* All of it is borrowed. */
typedef struct sl_scheduler_options {
    const sl_settings *settings;
    sl_registrations registrations;
    sl_cache *cache;
    sl_plugins *plugins;
    sl_jobs *jobs;
    sl_plugin_policy_fn *plugin_policy;
    sl_fence_fn *fence; /* no pass runs and no call starts while it is closed */
    void *userdata;
} sl_scheduler_options;

/* Begins with a pass over every object. */
sl_scheduler *sl_scheduler_new(uv_loop_t *loop, const sl_scheduler_options *options);
/* Cancels all that is under way. Accepts NULL. */
void sl_scheduler_close(sl_scheduler *scheduler);

/* Call it for every change of the store. */
void sl_scheduler_notice(sl_scheduler *scheduler, const sl_table *table, const sl_entry *before,
                         const sl_entry *after);

/* As sl_async_calls_refresh(). */
size_t sl_scheduler_refresh(sl_scheduler *scheduler, const char *topic);
/* Whether the last pass over any object read this table. */
bool sl_scheduler_reads(const sl_scheduler *scheduler, const sl_table *table);
/* How many objects wait for their turn. */
size_t sl_scheduler_backlog(const sl_scheduler *scheduler);
