/* plugin_entry.h: the entries of stepPluginStatuses, one for each step and operation. An entry is
 * written before its first call, and has no phase until that is answered.
 *
 * Argo's CRD keeps only Argo's members of an entry, so all that Sluice adds is in its `status`.
 * docs/plugin-steps.md has the format. */
#pragma once

#include "plan/step/plugin_call.h"

typedef enum sl_plugin_operation {
    SL_PLUGIN_RUN,
    SL_PLUGIN_TERMINATE,
    SL_PLUGIN_ABORT,
} sl_plugin_operation;

typedef enum sl_plugin_phase {
    SL_PLUGIN_UNANSWERED,
    SL_PLUGIN_RUNNING,
    SL_PLUGIN_SUCCESSFUL,
    SL_PLUGIN_FAILED,
    SL_PLUGIN_ERROR,
} sl_plugin_phase;

/* What a step's Run was given, and what it has left. */
typedef struct sl_plugin_run {
    int64_t started_ms;
    /* False if the step was passed over as disabled, or was begun by a controller that did not
     * store its config. */
    bool recorded;
    json_t *config; /* with outputs filled in, but not Secrets */
    json_t *state;  /* what the plugin asked to have kept */
    json_t *outputs, *masked_outputs;
    bool fatal;           /* it is not called again until a person says so */
    bool guards_deletion; /* its plugin's cleanupOnDelete, as last seen */
} sl_plugin_run;

/* A Terminate or an Abort. It names the revisions, which its owner may no longer know. */
typedef struct sl_plugin_cleanup {
    const char *reason, *stable_revision, *new_revision;
    json_t *state;    /* if it has changed the Run's */
    int64_t since_ms; /* of its first call; cleanupTimeout counts from here */
    int64_t errors;   /* in a row */
    bool superseded;  /* it is an earlier attempt's, and the entry of its Run is gone */
    bool dormant;     /* an Abort that becomes due only if the release is aborted */
    bool dismissed;   /* it was given up, and nobody needs to see that */
} sl_plugin_cleanup;

typedef struct sl_plugin_entry {
    size_t index;
    const char *plugin, *message;
    sl_plugin_operation operation;
    sl_plugin_phase phase;
    int64_t started_ms, finished_ms;
    sl_call_pacing pacing;
    bool disabled;
    json_t *log;       /* an array of its last lines */
    sl_plugin_run run; /* a clean-up has a copy of its step's */
    sl_plugin_cleanup cleanup;
} sl_plugin_entry;

typedef SL_LIST(sl_plugin_entry) sl_plugin_entries;

/* The list may be NULL, as it is for no entries. */
sl_plugin_entries sl_plugin_entries_parse(sl_arena *arena, const json_t *list);
void sl_plugin_entries_append(sl_arena *arena, sl_plugin_entries *entries, const json_t *list);
json_t *sl_plugin_entries_json(sl_arena *arena, sl_plugin_entries entries);

/* Among those of the current attempt. */
sl_plugin_entry *sl_plugin_entry_find(sl_plugin_entries entries, size_t index,
                                      sl_plugin_operation operation);

/* Whether they have the same plugin and config, so that one could undo the other. */
bool sl_plugin_entries_do_the_same(const sl_plugin_entry *a, const sl_plugin_entry *b);

const char *sl_plugin_operation_name(sl_plugin_operation operation);
/* "" for an entry that has had no answer. */
const char *sl_plugin_phase_name(sl_plugin_phase phase);

static inline bool sl_plugin_entry_has_verdict(const sl_plugin_entry *entry)
{
    return entry->phase == SL_PLUGIN_SUCCESSFUL || entry->phase == SL_PLUGIN_FAILED;
}

static inline bool sl_plugin_entry_finished(const sl_plugin_entry *entry)
{
    return entry->disabled || sl_plugin_entry_has_verdict(entry);
}

static inline bool sl_cleanup_is_due(const sl_plugin_entry *entry)
{
    return entry->operation != SL_PLUGIN_RUN && !entry->cleanup.dormant &&
           !sl_plugin_entry_finished(entry);
}

/* And has not been dismissed. */
static inline bool sl_cleanup_was_given_up(const sl_plugin_entry *entry)
{
    return entry->operation != SL_PLUGIN_RUN && entry->phase == SL_PLUGIN_FAILED &&
           !entry->cleanup.dismissed;
}
