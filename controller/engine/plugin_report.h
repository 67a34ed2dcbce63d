/* plugin_report.h: publishes the state of the plugins, for `sluice plugin list`. It goes on the
 * Lease "plugins.NAME", which the controller's role has always let it write. Loop thread only.
 *
 * The Lease is written only when the state changes, so its age says nothing. A reader knows that
 * the state is current when the holder renews the Lease of its election, or answers a question. */
#pragma once

#include "engine/plugin_inputs.h"
#include "kube/cache.h"

/* The annotations of that Lease. */
#define SL_REPORT_PLUGINS "sluice.dev/plugins"   /* JSON: {plugins: [...], omitted: COUNT} */
#define SL_REPORT_ELECTION "sluice.dev/election" /* the name of the election's Lease, if any */
#define SL_REPORT_QUESTION "sluice.dev/question" /* a reader sets it to something new */
#define SL_REPORT_ANSWER "sluice.dev/answer"     /* and the controller copies it here */
#define SL_REPORT_PREFIX "plugins."

/* Half of what an object's annotations may hold. */
#define SL_REPORT_MAX_BYTES (128 * SL_KIB)

typedef struct sl_plugin_report sl_plugin_report;

/* All of it is borrowed until the report is closed. */
typedef struct sl_plugin_report_options {
    sl_cache *cache;
    const sl_table *leases; /* of the home namespace */
    const sl_plugins *plugins;
    const char *name;     /* the controller's */
    const char *identity; /* as the holder of the election's Lease; NULL without an election */
    const sl_plugin_inputs *inputs;
} sl_plugin_report_options;

/* For as long as this replica leads. */
sl_plugin_report *sl_plugin_report_new(uv_loop_t *loop, const sl_plugin_report_options *options);
/* Accepts NULL. */
void sl_plugin_report_close(sl_plugin_report *report);

/* Call it when the state or the Lease may have changed. Accepts NULL. */
void sl_plugin_report_notice(sl_plugin_report *report);

/* The value of SL_REPORT_PLUGINS. If not all fit, plugins with an error come first. */
const char *sl_plugin_report_text(sl_arena *arena, sl_plugin_statuses statuses);
