#include "plan/step/plugin_entry.h"

#include "base/json.h"
#include "base/text.h"

static const char *const operations[] = {"Run", "Terminate", "Abort", NULL};
static const char *const phases[] = {"", "Running", "Successful", "Failed", "Error", NULL};

const char *sl_plugin_operation_name(sl_plugin_operation operation)
{
    return operations[operation];
}

const char *sl_plugin_phase_name(sl_plugin_phase phase)
{
    return phases[phase];
}

sl_plugin_entry *sl_plugin_entry_find(sl_plugin_entries entries, size_t index,
                                      sl_plugin_operation operation)
{
    SL_EACH (entry, entries)
        if (entry->index == index && entry->operation == operation && !entry->cleanup.superseded)
            return entry;
    return NULL;
}

bool sl_plugin_entries_do_the_same(const sl_plugin_entry *a, const sl_plugin_entry *b)
{
    return sl_equal(a->plugin, b->plugin) && sl_json_equal(a->run.config, b->run.config);
}

/* ---- Reading. */

static sl_plugin_run run_from(sl_arena *arena, const json_t *holder)
{
    json_t *status = sl_json_at(holder, "status");
    const json_t *record = sl_json_at(status, SL_STEP_RECORD);
    sl_plugin_run run = {
        .started_ms = sl_json_time(holder, "startedAt"),
        .recorded = json_is_object(record),
        .config = sl_json_at(record, "config"),
        .state = status,
        .outputs = sl_json_at(record, "outputs"),
        .masked_outputs = sl_json_at(record, "maskedOutputs"),
        .fatal = sl_json_bool(record, "fatal"),
        .guards_deletion = sl_json_bool(record, "cleanupOnDelete"),
    };
    if (!run.recorded)
        return run;
    run.state = sl_arena_json(arena, json_copy(status));
    json_object_del(run.state, SL_STEP_RECORD);
    if (json_object_size(run.state) == 0 && !sl_json_bool(record, "emptyState"))
        run.state = NULL;
    return run;
}

static sl_plugin_cleanup cleanup_from(const json_t *status)
{
    return (sl_plugin_cleanup){
        .reason = sl_json_str(status, "reason"),
        .stable_revision = sl_json_str(status, "stableRevision"),
        .new_revision = sl_json_str(status, "newRevision"),
        .state = sl_json_at(status, "state"),
        .since_ms = sl_json_time(status, "firstCalledAt"),
        .errors = sl_json_int(status, "consecutiveErrors"),
        .superseded = sl_json_bool(status, "superseded"),
        .dormant = sl_json_bool(status, "dormant"),
        .dismissed = sl_json_bool(status, "dismissed"),
    };
}

static sl_plugin_entry entry_from(sl_arena *arena, const json_t *json)
{
    const json_t *status = sl_json_at(json, "status");
    sl_plugin_entry entry = {
        .index = (size_t)SL_MAX(sl_json_int(json, "index"), 0),
        .plugin = sl_or(sl_json_str(json, "name"), ""),
        .message = sl_json_str(json, "message"),
        .operation = sl_index_or_first(sl_json_str(json, "operation"), operations),
        .phase = sl_index_or_first(sl_json_str(json, "phase"), phases),
        .started_ms = sl_json_time(json, "startedAt"),
        .finished_ms = sl_json_time(json, "finishedAt"),
        .disabled = sl_json_bool(json, "disabled"),
    };
    entry.pacing = sl_call_pacing_read(json, entry.phase == SL_PLUGIN_ERROR);
    if (entry.operation == SL_PLUGIN_RUN) {
        entry.run = run_from(arena, json);
        entry.log = sl_json_at(status, SL_STEP_RECORD, "log");
    } else {
        entry.run = run_from(arena, sl_json_at(status, "run"));
        entry.cleanup = cleanup_from(status);
        entry.log = sl_json_at(status, "log");
    }
    return entry;
}

sl_plugin_entries sl_plugin_entries_parse(sl_arena *arena, const json_t *list)
{
    sl_plugin_entries entries = {0}, cleanups = {0};
    SL_JSON_EACH (json, list)
        *SL_PUSH(arena, entries) = entry_from(arena, json);

    /* In format 1 an earlier attempt's clean-ups kept their Runs beside them, and nothing else. */
    bool runs_are_superseded = false;
    SL_EACH (entry, entries) {
        if (entry->operation == SL_PLUGIN_RUN)
            continue;
        const sl_plugin_entry *run = sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_RUN);
        if (run && !entry->run.started_ms) {
            entry->run = run->run;
            runs_are_superseded |= entry->cleanup.superseded;
        }
        *SL_PUSH(arena, cleanups) = *entry;
    }
    return runs_are_superseded ? cleanups : entries;
}

void sl_plugin_entries_append(sl_arena *arena, sl_plugin_entries *entries, const json_t *list)
{
    sl_plugin_entries more = sl_plugin_entries_parse(arena, list);
    SL_EACH (entry, more)
        *SL_PUSH(arena, *entries) = *entry;
}

/* ---- Writing. */

static void run_write(json_t *holder, const sl_plugin_run *run, json_t *log)
{
    sl_json_set_time(holder, "startedAt", run->started_ms);
    if (run->state)
        json_object_set_new(holder, "status", json_copy(run->state));
    if (!run->recorded || (run->state && !json_is_object(run->state)))
        return;
    json_t *record = sl_json_ensure(holder, "status", SL_STEP_RECORD);
    if (run->config)
        json_object_set(record, "config", run->config);
    sl_json_set(record, "outputs", run->outputs);
    sl_json_set(record, "maskedOutputs", run->masked_outputs);
    sl_json_set(record, "log", log);
    sl_json_set_bool(record, "fatal", run->fatal);
    sl_json_set_bool(record, "cleanupOnDelete", run->guards_deletion);
    sl_json_set_bool(record, "emptyState", run->state && json_object_size(run->state) == 0);
}

static void cleanup_write(json_t *status, const sl_plugin_entry *entry)
{
    const sl_plugin_cleanup *cleanup = &entry->cleanup;
    sl_json_set_str(status, "reason", cleanup->reason);
    sl_json_set_str(status, "stableRevision", cleanup->stable_revision);
    sl_json_set_str(status, "newRevision", cleanup->new_revision);
    if (cleanup->state)
        json_object_set(status, "state", cleanup->state);
    sl_json_set_time(status, "firstCalledAt", cleanup->since_ms);
    sl_json_set_int(status, "consecutiveErrors", cleanup->errors);
    sl_json_set_bool(status, "superseded", cleanup->superseded);
    sl_json_set_bool(status, "dormant", cleanup->dormant);
    sl_json_set_bool(status, "dismissed", cleanup->dismissed);
    sl_json_set(status, "log", entry->log);
    if (cleanup->superseded)
        run_write(sl_json_ensure(status, "run"), &entry->run, NULL);
}

static json_t *entry_to_json(const sl_plugin_entry *entry)
{
    json_t *json = json_pack("{s:I, s:s, s:s}", "index", (json_int_t)entry->index, "name",
                             entry->plugin, "operation", operations[entry->operation]);
    sl_json_set_str(json, "phase", phases[entry->phase]);
    sl_json_set_str(json, "message", entry->message);
    sl_json_set_time(json, "startedAt", entry->started_ms);
    sl_json_set_time(json, "finishedAt", entry->finished_ms);
    sl_call_pacing_write(json, &entry->pacing);
    sl_json_set_bool(json, "disabled", entry->disabled);
    if (entry->operation == SL_PLUGIN_RUN)
        run_write(json, &entry->run, entry->log);
    else
        cleanup_write(sl_json_ensure(json, "status"), entry);
    return json;
}

json_t *sl_plugin_entries_json(sl_arena *arena, sl_plugin_entries entries)
{
    json_t *list = sl_arena_json(arena, json_array());
    SL_EACH (entry, entries)
        json_array_append_new(list, entry_to_json(entry));
    return entries.count ? list : NULL;
}
