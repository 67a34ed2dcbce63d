#include "engine/engine.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "domain/argocd_cm.h"
#include "engine/key_warnings.h"
#include "engine/optional_kinds.h"
#include "engine/plugin_inputs.h"
#include "engine/plugin_report.h"
#include "engine/scheduler.h"
#include "io/handle.h"
#include "kube/events.h"
#include "kube/lease.h"

/* How often the tables that no planner reads are dropped. */
#define SWEEP_MS (5 * SL_MINUTE)
/* How long the planners wait for the kinds of other planners, at the start. */
#define LOAD_MS (10 * SL_SECOND)
#define DRAIN_MS (2 * SL_SECOND)
#define DRAIN_POLL_MS 5

struct sl_engine {
    uv_timer_t timer;
    sl_engine_options options;
    sl_arena arena;
    sl_cache *cache;
    sl_plugins *plugins;
    sl_jobs *jobs;
    sl_lease *lease;
    sl_scheduler *scheduler;
    sl_plugin_report *report;

    sl_registrations registrations;
    sl_optional_kinds optional;
    SL_LIST(const sl_table *) needed; /* to be ready */
    const sl_table *config_maps, *secrets, *leases;

    enum {
        LOADING,
        RUNNING,
        FAILED,
        CLOSING
    } state;
    sl_plugin_inputs plugin_inputs;
    sl_key_warnings key_warnings;
    bool argocd_cm_changed;
    json_t *missed_settings; /* the keys of argocd-cm that were last warned of */
    int64_t load_until_ms, sweep_at_ms, drain_until_ms;
};

static void on_timer(uv_timer_t *timer);

json_t *sl_engine_secret(const sl_engine *engine, const char *name)
{
    return sl_cached_object(engine->secrets, name);
}

static json_t *plugin_keyring(void *userdata)
{
    sl_engine *engine = userdata;
    return sl_plugin_inputs_keyring(&engine->plugin_inputs);
}

static void on_plugins_changed(void *userdata)
{
    sl_engine *engine = userdata;
    sl_plugin_report_notice(engine->report);
}

static void on_plugin_warning(const char *reason, const char *message, void *userdata)
{
    sl_engine *engine = userdata;
    json_auto_t *config =
        sl_cached_object(engine->config_maps, engine->options.settings.config_map);
    if (config)
        sl_event_send(sl_cache_client(engine->cache, NULL), config,
                      &(sl_event){SL_WARNING, reason, message});
}

static void configure_plugins(sl_engine *engine)
{
    if (sl_plugin_inputs_apply(&engine->plugin_inputs, engine->plugins))
        on_plugin_warning("InvalidConfig", engine->plugin_inputs.error, engine);
}

/* A pass that a change of the ConfigMap has woken may come before the timer. */
static sl_plugin_policy plugin_policy(sl_arena *arena, const char *service, const char *plugin,
                                      const char *namespace, void *userdata)
{
    sl_engine *engine = userdata;
    if (engine->plugin_inputs.changed)
        configure_plugins(engine);
    return sl_plugins_policy(engine->plugins, arena, service, plugin, namespace);
}

/* Warns once of each key of argocd-cm that would change a sync and is not implemented. */
static void warn_of_missed_settings(sl_engine *engine)
{
    engine->argocd_cm_changed = false;
    if (!sl_contains(engine->options.controllers, "application"))
        return;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *map = sl_cached_object(engine->config_maps, SL_ARGOCD_CM);
    json_auto_t *warned = engine->missed_settings;
    engine->missed_settings = json_object();
    json_t *data = sl_json_at(map, "data"), *value;
    const char *key, *cause = NULL;
    json_object_foreach (data, key, value) {
        if (sl_argocd_cm_effect(&arena, data, key, &cause) != SL_SETTING_MISSED)
            continue;
        json_object_set_new(engine->missed_settings, key, json_true());
        const char *text = sl_arena_format(&arena, "%s %s", key, cause);
        if (!json_object_get(warned, key))
            sl_event_send(sl_cache_client(engine->cache, NULL), map,
                          &(sl_event){SL_WARNING, "SettingIgnored", text});
    }
}

bool sl_engine_leading(const sl_engine *engine)
{
    return engine->options.elect ? engine->lease && sl_lease_held(engine->lease)
                                 : engine->state == RUNNING || engine->state == CLOSING;
}

static bool fence(void *engine)
{
    return sl_engine_leading(engine);
}

static void set_leading(bool leading, void *userdata)
{
    sl_engine *engine = userdata;
    sl_scheduler_close(SL_TAKE(engine->scheduler));
    sl_plugin_report_close(SL_TAKE(engine->report));
    if (!leading || engine->state != RUNNING)
        return;
    engine->scheduler = sl_scheduler_new(
        engine->timer.loop,
        &(sl_scheduler_options){&engine->options.settings, engine->registrations, engine->cache,
                                engine->plugins, engine->jobs, plugin_policy, fence, engine});
    if (engine->leases)
        engine->report = sl_plugin_report_new(
            engine->timer.loop,
            &(sl_plugin_report_options){
                engine->cache, engine->leases, engine->plugins, engine->options.lease_name,
                engine->lease ? sl_lease_identity(engine->lease) : NULL, &engine->plugin_inputs});
    warn_of_missed_settings(engine);
}

static void on_relayed(const char *topic, void *engine)
{
    sl_engine_refresh(engine, topic);
}

static const sl_table *first_in_state(const sl_engine *engine, sl_table_state state)
{
    SL_EACH (table, engine->needed)
        if ((*table)->state == state)
            return *table;
    return NULL;
}

bool sl_engine_ready(const sl_engine *engine, sl_error *why)
{
    const sl_table *failed = first_in_state(engine, SL_TABLE_FAILED);
    sl_error_format(why, "%s", failed ? failed->problem : "the caches are not loaded");
    return !failed && engine->state == RUNNING && !first_in_state(engine, SL_TABLE_LOADING);
}

/* A kind that the server throttles must not keep an abort from being carried out. So after a while
 * only the engine's own tables are waited for. */
static bool must_wait(sl_engine *engine)
{
    const sl_table *own[] = {engine->config_maps, engine->secrets,
                             engine->options.elect ? engine->leases : NULL};
    for (size_t i = 0; i < SL_COUNT(own); i++)
        if (own[i] && own[i]->state == SL_TABLE_LOADING)
            return true;
    const sl_table *loading = first_in_state(engine, SL_TABLE_LOADING);
    int64_t left_ms = engine->load_until_ms - sl_monotonic_ms();
    if (loading && left_ms > 0) {
        sl_timer_in(&engine->timer, on_timer, left_ms);
        return true;
    }
    if (loading)
        sl_log(SL_LOG_WARN, NULL, "still waiting for the list of %s; the other kinds go ahead",
               loading->scope.kind->plural);
    return false;
}

static void begin_when_loaded(sl_engine *engine)
{
    const sl_engine_options *options = &engine->options;
    const sl_table *failed = first_in_state(engine, SL_TABLE_FAILED);
    if (must_wait(engine))
        return;
    if (failed) {
        engine->state = FAILED;
        options->failed(failed->problem, options->userdata);
        return;
    }

    engine->state = RUNNING;
    sl_log(SL_LOG_INFO, NULL, "sluice %s is ready: %s on %s", SLUICE_VERSION,
           sl_join(&engine->arena, options->controllers, ", "), options->cluster->server);
    if (engine->secrets->state == SL_TABLE_FAILED)
        sl_log(SL_LOG_WARN, NULL, "%s", engine->secrets->problem);
    configure_plugins(engine);
    if (!options->elect) {
        set_leading(true, engine);
        return;
    }
    engine->lease = sl_lease_new(
        engine->timer.loop,
        &(sl_lease_options){options->cluster, engine->leases, options->lease_name,
                            options->lease_duration_ms, set_leading, on_relayed, engine});
}

static bool is_needed(const sl_engine *engine, const sl_table *table)
{
    SL_EACH (needed, engine->needed)
        if (*needed == table)
            return true;
    return table == engine->secrets || table == engine->leases || sl_engine_plans(engine, table) ||
           sl_optional_kinds_use(&engine->optional, table);
}

static void drop_unread_tables(sl_engine *engine)
{
    engine->sweep_at_ms = sl_monotonic_ms() + SWEEP_MS;
    SL_MAP_EACH (slot, &sl_cache_store(engine->cache)->tables) {
        sl_table *table = slot->value;
        bool read = engine->scheduler && sl_scheduler_reads(engine->scheduler, table);
        if (!read && !is_needed(engine, table))
            sl_cache_forget(engine->cache, table);
    }
}

static void engine_free(sl_engine *engine)
{
    sl_lease_close(engine->lease);
    sl_cache_close(engine->cache);
    sl_plugin_inputs_done(&engine->plugin_inputs);
    sl_key_warnings_done(&engine->key_warnings);
    sl_arena_done(&engine->arena);
    json_decref(engine->missed_settings);
    sl_handle_free(&engine->timer);
}

/* Writes that are on their way land before the Lease is let go, so the next leader sees them. */
static void drain(sl_engine *engine)
{
    const sl_client *home = sl_cache_client(engine->cache, NULL);
    int64_t late_ms = sl_monotonic_ms() - engine->drain_until_ms;
    bool sending = sl_client_load(home, SL_LANE_WRITES) || sl_client_load(home, SL_LANE_CALLS) ||
                   sl_client_load(home, SL_LANE_EVENTS);
    bool waiting = sending && late_ms < 0;
    if (!waiting && engine->lease) {
        sl_lease_resign(engine->lease);
        waiting = sl_lease_busy(engine->lease) && late_ms < DRAIN_MS;
    }
    if (waiting)
        sl_timer_in(&engine->timer, on_timer, DRAIN_POLL_MS);
    else
        engine_free(engine);
}

static void on_timer(uv_timer_t *timer)
{
    sl_engine *engine = timer->data;
    if (engine->state == CLOSING) {
        drain(engine);
        return;
    }
    sl_timer_in(timer, on_timer, SWEEP_MS);
    if (engine->optional.changed)
        sl_optional_kinds_review(&engine->optional);
    if (engine->state == LOADING)
        begin_when_loaded(engine);
    if (engine->state == RUNNING && engine->plugin_inputs.changed)
        configure_plugins(engine);
    if (engine->scheduler && engine->argocd_cm_changed)
        warn_of_missed_settings(engine);
    if (engine->state == RUNNING)
        sl_key_warnings_send(&engine->key_warnings, engine->secrets,
                             sl_cache_client(engine->cache, NULL));
    if (engine->state == RUNNING && sl_monotonic_ms() >= engine->sweep_at_ms)
        drop_unread_tables(engine);
}

static void log_state(const sl_engine *engine, const sl_table *table)
{
    SL_AUTO_ARENA arena = {0};
    const char *subject =
        sl_arena_format(&arena, "watch of %s%s%s", sl_ref_text(&arena, table->scope),
                        *table->scope.cluster ? " on " : "", table->scope.cluster);
    if (table->state == SL_TABLE_FAILED)
        sl_log(sl_optional_kinds_use(&engine->optional, table) ? SL_LOG_DEBUG : SL_LOG_WARN,
               subject, "%s", table->problem);
    else if (table->state == SL_TABLE_READY)
        sl_log(SL_LOG_DEBUG, subject, "loaded %zu objects", table->entries.count);
}

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    sl_engine *engine = userdata;
    const sl_entry *entry = after ? after : before;
    if (engine->scheduler)
        sl_scheduler_notice(engine->scheduler, table, before, after);
    if (engine->lease && table == engine->leases)
        sl_lease_notice(engine->lease);
    if (table == engine->leases)
        sl_plugin_report_notice(engine->report);
    if (!entry && engine->state == RUNNING)
        log_state(engine, table);

    sl_plugin_inputs_notice(&engine->plugin_inputs, table, entry);
    if (after && table == engine->secrets)
        sl_key_warnings_notice(&engine->key_warnings, after);
    if (entry && table == engine->config_maps)
        engine->argocd_cm_changed |= sl_equal(entry->name, SL_ARGOCD_CM);
    sl_optional_kinds_notice(&engine->optional, table, entry);
    if (engine->plugin_inputs.changed || engine->argocd_cm_changed || engine->optional.changed ||
        engine->key_warnings.waiting || engine->state == LOADING)
        sl_timer_in(&engine->timer, on_timer, 0);
}

static const sl_table *watch(sl_engine *engine, const sl_kind *kind, const char *namespace)
{
    sl_ref ref = {NULL, kind, namespace};
    return sl_cache_watch(engine->cache, sl_store_table(sl_cache_store(engine->cache), ref));
}

static const sl_table *need(sl_engine *engine, const sl_kind *kind, const char *namespace)
{
    return *SL_PUSH(&engine->arena, engine->needed) = watch(engine, kind, namespace);
}

static void take_on(sl_engine *engine, const sl_planner *planner)
{
    const sl_settings *settings = &engine->options.settings;
    if (planner->for_other_namespaces) {
        if (settings->application_namespaces.count > 1)
            *SL_PUSH(&engine->arena, engine->registrations) =
                (sl_registration){planner, need(engine, planner->kind, settings->home_namespace)};
        return;
    }
    sl_strings namespaces =
        planner->kind->by_namespace ? settings->application_namespaces : settings->namespaces;
    for (size_t i = 0; i < SL_MAX(namespaces.count, 1); i++) {
        const sl_table *table = (planner->optional ? watch : need)(
            engine, planner->kind, namespaces.count ? namespaces.items[i] : NULL);
        *SL_PUSH(&engine->arena, engine->registrations) = (sl_registration){planner, table};
    }
}

int sl_engine_new(uv_loop_t *loop, const sl_engine_options *options, sl_engine **ret, sl_error *err)
{
    sl_engine *engine = sl_alloc(sizeof *engine);
    sl_plugins_options hosting = {options->cache_folder,
                                  options->cluster->paths,
                                  options->cluster->context,
                                  fence,
                                  engine,
                                  plugin_keyring,
                                  {on_plugins_changed, on_plugin_warning, engine}};
    int r = sl_plugins_new(loop, &hosting, &engine->plugins, err);
    if (r < 0) {
        free(engine);
        return r;
    }

    const char *home = options->settings.home_namespace;
    sl_timer_init(loop, &engine->timer, engine);
    engine->options = *options;
    engine->options.settings.analyses_elsewhere = !sl_contains(options->controllers, "analysis");
    engine->jobs = sl_jobs_new(loop, options->cache_folder, options->render_limits);
    engine->load_until_ms = sl_monotonic_ms() + LOAD_MS;
    engine->sweep_at_ms = sl_monotonic_ms() + SWEEP_MS;
    engine->cache = sl_cache_new(loop, &(sl_cache_options){options->cluster, home,
                                                           options->settings.namespaces.count > 0,
                                                           on_change, fence, engine});

    for (const sl_planner *planner = sl_planners; planner->name; planner++)
        if (sl_contains(options->controllers, planner->name))
            take_on(engine, planner);
    engine->optional =
        (sl_optional_kinds){engine->cache, engine->registrations,
                            .may_watch_crds = options->settings.namespaces.count == 0};
    engine->config_maps = need(engine, &sl_kind_config_map, home);
    engine->secrets = watch(engine, &sl_kind_secret, home);
    if (options->lease_name)
        engine->leases = (options->elect ? need : watch)(engine, &sl_kind_lease, home);
    engine->plugin_inputs =
        (sl_plugin_inputs){options->settings.config_map, engine->config_maps, engine->secrets};
    *ret = engine;
    return 0;
}

void sl_engine_close(sl_engine *engine)
{
    engine->state = CLOSING;
    sl_scheduler_close(SL_TAKE(engine->scheduler));
    sl_plugin_report_close(SL_TAKE(engine->report));
    sl_plugins_close(SL_TAKE(engine->plugins));
    sl_jobs_close(SL_TAKE(engine->jobs));
    engine->drain_until_ms = sl_monotonic_ms() + DRAIN_MS;
    sl_timer_in(&engine->timer, on_timer, 0);
}

const sl_settings *sl_engine_settings(const sl_engine *engine)
{
    return &engine->options.settings;
}

const sl_store *sl_engine_store(const sl_engine *engine)
{
    return sl_cache_store(engine->cache);
}

bool sl_engine_plans(const sl_engine *engine, const sl_table *table)
{
    SL_EACH (registration, engine->registrations)
        if (registration->table == table)
            return true;
    return false;
}

size_t sl_engine_backlog(const sl_engine *engine)
{
    return engine->scheduler ? sl_scheduler_backlog(engine->scheduler) : 0;
}

size_t sl_engine_refresh(sl_engine *engine, const char *topic)
{
    if (engine->scheduler)
        return sl_scheduler_refresh(engine->scheduler, topic);
    if (!engine->lease)
        return 0;
    sl_lease_relay(engine->lease, topic);
    return 1;
}
