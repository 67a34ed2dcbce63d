/* engine.h: the running controller. It loads the caches, keeps the plugins configured, stands for
 * election, and has a scheduler for as long as it leads. Loop thread only. */
#pragma once

#include <uv.h>

#include "io/run.h"
#include "kube/config.h"
#include "pass/settings.h"
#include "pass/store.h"

typedef struct sl_engine sl_engine;

/* All of it is borrowed until the loop has run dry. */
typedef struct sl_engine_options {
    const sl_kube_config *cluster;
    sl_settings settings;
    sl_strings controllers; /* the names of the planners to run */
    const char *cache_folder;
    sl_process_limits render_limits;
    const char *lease_name; /* NULL for no Lease, and so no published state of the plugins */
    bool elect;             /* or else lead without an election */
    int64_t lease_duration_ms;

    /* Runs at most once, if the first load fails. The engine must then be closed. */
    void (*failed)(const char *problem, void *userdata);
    void *userdata;
} sl_engine_options;

int sl_engine_new(uv_loop_t *loop, const sl_engine_options *options, sl_engine **ret,
                  sl_error *err);
/* Stops planning at once, and hands the Lease over. All is freed once the loop has run dry. */
void sl_engine_close(sl_engine *engine);

const sl_settings *sl_engine_settings(const sl_engine *engine);

/* Whether the caches are loaded and follow the cluster. If not, says why. */
bool sl_engine_ready(const sl_engine *engine, sl_error *why);
bool sl_engine_leading(const sl_engine *engine);
/* Whether this instance plans the table's objects, and does not merely read them. */
bool sl_engine_plans(const sl_engine *engine, const sl_table *table);
/* How many objects wait to be planned. */
size_t sl_engine_backlog(const sl_engine *engine);
/* Lent until the loop runs again. */
const sl_store *sl_engine_store(const sl_engine *engine);

/* A Secret of the home namespace: a new reference, or NULL. */
json_t *sl_engine_secret(const sl_engine *engine, const char *name);

/* Repeats the lookups whose job has this topic, and returns how many there are. A standby passes
 * the topic on to the leader, which counts as one. */
size_t sl_engine_refresh(sl_engine *engine, const char *topic);
