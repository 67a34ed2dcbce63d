#include "plugin/plugins.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/text.h"
#include "domain/repository.h"
#include "io/file.h"
#include "io/handle.h"
#include "lang/artifact.h"
#include "plugin/config.h"
#include "plugin/env_from.h"
#include "plugin/supervisor.h"

static const sl_metric calls_metric = {"sluice_plugin_calls_total",
                                       "Calls to plugins, by how they ended."};
static const sl_metric duration_metric = {"sluice_plugin_call_duration_seconds",
                                          "How long calls to plugins took."};

struct sl_plugins {
    sl_host host;
    bool (*may_call)(void *userdata);
    json_t *(*keyring)(void *userdata);
    void *userdata;
    sl_plugin_config config;
    sl_map supervisors[SL_PLUGIN_KIND_COUNT]; /* by name */
    LIST_HEAD(, sl_plugins_call) calls;
};

/* A call has three stages: it waits for an instance, it is sent, and its reply waits for the next
 * turn of the loop. The last stage lets the callback do anything, even close the plugins. */
struct sl_plugins_call {
    sl_plugins *plugins;
    LIST_ENTRY(sl_plugins_call) link;
    sl_plugins_cb *cb;
    void *userdata;

    sl_arena arena;
    const char *plugin;
    const sl_method *method;
    const sl_plugin_kind *kind;
    json_t *request, *secrets;
    sl_plugin_timing timing;
    bool configured;
    int64_t began_ms;

    uv_timer_t timer; /* limits the first stage, and ends the last */
    sl_waiter waiter;
    sl_instance_exchange *exchange;
    sl_reply reply;
};

/* InitPlugin is sent once for each instance. A call of it gets the reply that the instance kept. */
static bool is_init(const sl_plugins_call *call)
{
    return sl_equal(call->method->name, SL_INIT_PLUGIN);
}

static sl_supervisor *supervisor_of(const sl_plugins_call *call)
{
    return sl_map_get(&call->plugins->supervisors[call->kind->id], call->plugin);
}

static void on_call_closed(uv_handle_t *timer)
{
    sl_plugins_call *call = timer->data;
    sl_arena_done(&call->arena);
    free(call);
}

static void call_free(sl_plugins_call *call)
{
    LIST_REMOVE(call, link);
    uv_close((uv_handle_t *)&call->timer, on_call_closed);
}

static void record(const sl_plugins_call *call, const char *outcome)
{
    /* An object can name any plugin, so unconfigured names would make series without limit. */
    if (!call->configured || is_init(call))
        return;
    const char *method = call->method->name;
    int64_t took_ms = sl_monotonic_ms() - call->began_ms;
    sl_metric_count(&calls_metric,
                    SL_STRINGS("plugin", call->plugin, "method", method, "outcome", outcome));
    sl_metric_observe(&duration_metric, SL_STRINGS("plugin", call->plugin, "method", method),
                      (double)took_ms / SL_SECOND);
}

static void on_delivery(uv_timer_t *timer)
{
    sl_plugins_call *call = timer->data;
    call_free(call); /* its memory lasts until this turn of the loop is over */
    call->cb(&call->reply, call->userdata);
}

static void finish(sl_plugins_call *call, int code, const char *why, json_t *body)
{
    call->reply.code = code;
    call->reply.error = sl_arena_strdup(&call->arena, why);
    call->reply.body = sl_arena_json(&call->arena, json_incref(body));
    call->reply.backoff_ms = call->timing.error_backoff_ms;
    record(call, code == 0               ? "ok"
                 : code == -ETIMEDOUT    ? "timeout"
                 : code == -EBADMSG      ? "invalid"
                 : code == -SL_EDISABLED ? "disabled"
                                         : "error");
    sl_timer_in(&call->timer, on_delivery, 0);
}

static void apply_timing(const sl_plugins_call *call, json_t *body)
{
    if (!sl_equal(sl_json_str(body, "phase"), "PHASE_RUNNING"))
        return;
    const char *key = call->kind->requeue_field;
    int64_t asked_ms = sl_json_int(body, key);
    int64_t wait_ms = asked_ms ? asked_ms : call->timing.default_requeue_ms;
    sl_json_set_int(body, key, SL_MAX(wait_ms, call->timing.min_requeue_ms));
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_plugins_call *call = userdata;
    call->exchange = NULL;
    if (supervisor_of(call))
        sl_supervisor_note_reply(supervisor_of(call), reply->error);
    apply_timing(call, reply->body);
    finish(call, reply->code, reply->error, reply->body);
}

static void on_instance(sl_instance *instance, int code, const char *why, void *userdata)
{
    sl_plugins_call *call = userdata;
    uv_timer_stop(&call->timer);
    if (!instance) {
        finish(call, code, why, NULL);
        return;
    }
    if (is_init(call)) {
        finish(call, 0, NULL, sl_instance_about(instance));
        return;
    }
    if (!call->plugins->may_call(call->plugins->userdata)) {
        finish(call, -ECANCELED, "this replica is not the leader", NULL);
        return;
    }
    call->timing = sl_supervisor_entry(supervisor_of(call))->timing;
    sl_instance_request options = {
        call->method, call->request, call->secrets, call->timing.timeout_ms, on_reply, call,
    };
    sl_error refusal;
    int r = sl_instance_call(instance, &options, &call->exchange, &refusal);
    if (r < 0)
        finish(call, r, refusal.text, NULL);
}

static void on_waited_too_long(uv_timer_t *timer)
{
    sl_plugins_call *call = timer->data;
    const char *activity = sl_supervisor_activity(call->waiter.supervisor);
    sl_waiter_leave(&call->waiter);
    finish(call, -ETIMEDOUT,
           sl_arena_format(&call->arena, "timed out after %s: it is %s",
                           sl_duration_format(call->timing.timeout_ms).text, activity),
           NULL);
}

static int check_use(const sl_plugins *plugins, const sl_plugin_kind *kind, const char *name,
                     const char *namespace, sl_error *err)
{
    const sl_supervisor *supervisor = sl_map_get(&plugins->supervisors[kind->id], name);
    const char *invalid =
        sl_or(plugins->config.errors[kind->id], sl_plugin_config_gap(&plugins->config, kind));
    if (supervisor)
        return sl_plugin_spec_allows(sl_supervisor_entry(supervisor), namespace, err);
    if (invalid)
        return sl_error_set(err, -ENOENT, "not configured, as the ConfigMap is invalid: %s",
                            invalid);
    return sl_error_set(err, -ENOENT, "not configured: add it to %s in the ConfigMap",
                        kind->config_key);
}

sl_plugin_policy sl_plugins_policy(const sl_plugins *plugins, sl_arena *arena, const char *service,
                                   const char *name, const char *namespace)
{
    const sl_plugin_kind *kind = sl_plugin_kind_of_service(service);
    const sl_supervisor *supervisor = sl_map_get(&plugins->supervisors[kind->id], name);
    const sl_plugin_spec *entry = supervisor ? sl_supervisor_entry(supervisor) : NULL;
    sl_plugin_timing timing = entry ? entry->timing : sl_plugin_config_timing(&plugins->config);
    sl_error why = {"it is disabled in the ConfigMap"};
    int r =
        entry && entry->disabled ? -SL_EDISABLED : check_use(plugins, kind, name, namespace, &why);
    /* The key that cannot be read may ask for `cleanupOnDelete`. */
    bool on_delete =
        entry ? entry->cleanup_on_delete : sl_plugin_config_gap(&plugins->config, kind) != NULL;
    return (sl_plugin_policy){timing.cleanup_timeout_ms, on_delete, r,
                              r < 0 ? sl_arena_strdup(arena, why.text) : NULL,
                              entry && entry->source == SL_PLUGIN_BUNDLED};
}

static void route(sl_plugins_call *call)
{
    if (!call->kind) {
        finish(call, -EINVAL, "no such method", NULL);
        return;
    }
    sl_supervisor *supervisor = supervisor_of(call);
    call->configured = supervisor;
    call->timing = supervisor ? sl_supervisor_entry(supervisor)->timing
                              : sl_plugin_config_timing(&call->plugins->config);
    sl_error why;
    int r = check_use(call->plugins, call->kind, call->plugin,
                      sl_json_str(call->request, "resource", "namespace"), &why);
    if (r < 0) {
        finish(call, r, why.text, NULL);
        return;
    }
    sl_timer_in(&call->timer, on_waited_too_long, call->timing.timeout_ms);
    sl_supervisor_wait(supervisor, &call->waiter);
}

sl_plugins_call *sl_plugins_start(sl_plugins *plugins, const sl_plugin_call *wanted,
                                  sl_plugins_cb *cb, void *userdata)
{
    sl_plugins_call *call = sl_alloc(sizeof *call);
    *call = (sl_plugins_call){
        .plugins = plugins,
        .cb = cb,
        .userdata = userdata,
        .method = sl_method_find(wanted->method),
        .began_ms = sl_monotonic_ms(),
        .waiter = {on_instance, call},
        .reply.started_ms = sl_now_ms(),
    };
    if (call->method)
        call->kind = is_init(call) ? sl_plugin_kind_of_service(wanted->service)
                                   : sl_method_kind(call->method);
    call->plugin = sl_arena_strdup(&call->arena, sl_or(wanted->plugin, ""));
    call->request = sl_arena_json(&call->arena, json_deep_copy(wanted->request));
    call->secrets = sl_arena_json(&call->arena, json_deep_copy(wanted->secrets));
    sl_timer_init(plugins->host.loop, &call->timer, call);
    LIST_INSERT_HEAD(&plugins->calls, call, link);
    route(call);
    return call;
}

void sl_plugins_cancel(sl_plugins_call *call)
{
    if (call->exchange || call->waiter.supervisor)
        record(call, "cancelled");
    sl_waiter_leave(&call->waiter);
    sl_instance_cancel(call->exchange);
    call_free(call);
}

/* Every key of every Secret is a header. */
static json_t *read_headers(sl_arena *arena, const sl_plugin_spec *entry,
                            sl_find_secret_fn *find_secret, void *userdata)
{
    json_t *headers = sl_arena_json(arena, json_object());
    SL_EACH (name, entry->header_secrets) {
        json_auto_t *secret = find_secret ? find_secret(*name, userdata) : NULL;
        if (!secret)
            return sl_arena_json(
                arena, json_sprintf("cannot download it: headersFrom: there is no Secret \"%s\" in "
                                    "the controller's namespace",
                                    *name));
        const char *key;
        json_t *encoded;
        json_object_foreach (sl_json_at(secret, "data"), key, encoded) {
            SL_AUTO_FREE char *value = sl_base64_decode(json_string_value(encoded), NULL);
            /* A value that was made by `echo` or in an editor ends in a line break. */
            json_object_set_new(headers, key, sl_json_text(value ? sl_trim(value) : ""));
        }
    }
    return headers;
}

static json_t *open_repository(const sl_plugins *plugins, sl_arena *arena, const char *location)
{
    json_t *keyring = plugins->keyring ? plugins->keyring(plugins->userdata) : NULL;
    sl_arena_json(arena, keyring);
    if (json_is_string(keyring))
        return sl_arena_json(arena, json_sprintf("cannot pull it: %s", json_string_value(keyring)));
    sl_artifact artifact;
    sl_repository *repository = NULL;
    sl_error why;
    if (sl_artifact_parse(arena, location, &artifact, &why) < 0 ||
        sl_repository_open(arena, keyring, artifact.repository, NULL, &repository, &why) < 0)
        return sl_arena_json(arena, json_sprintf("cannot pull it: %s", why.text));
    return sl_arena_pack(arena, "{s:O}", "repository", sl_repository_json(arena, repository));
}

/* The `access` of sl_fetch_start(). */
static json_t *read_access(const sl_plugins *plugins, sl_arena *arena, const sl_plugin_spec *entry,
                           sl_find_secret_fn *find_secret, void *userdata)
{
    if (entry->disabled)
        return NULL;
    if (entry->source == SL_PLUGIN_OCI)
        return open_repository(plugins, arena, entry->location);
    return entry->source == SL_PLUGIN_DOWNLOAD ? read_headers(arena, entry, find_secret, userdata)
                                               : NULL;
}

static void remove_unlisted(sl_plugins *plugins, sl_plugin_specs entries)
{
    SL_EACH_PLUGIN_KIND (kind) {
        SL_MAP_EACH (each, &plugins->supervisors[kind->id]) {
            if (sl_plugin_specs_have(&entries, kind, each->key))
                continue;
            sl_log(SL_LOG_INFO, NULL, "plugin %s is no longer configured", each->key);
            sl_supervisor_free(each->value);
            sl_map_remove(&plugins->supervisors[kind->id], each->key);
        }
    }
}

static void note_digests(sl_host *host, sl_plugin_specs entries)
{
    json_decref(host->digests);
    host->digests = json_array();
    SL_EACH (entry, entries)
        if (entry->sha256)
            json_array_append_new(host->digests, sl_json_text(entry->sha256));
}

int sl_plugins_configure(sl_plugins *plugins, json_t *data, sl_find_secret_fn *secret,
                         void *userdata, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    int r = sl_plugin_config_update(&plugins->config, data, err);
    sl_plugin_specs entries = sl_plugin_config_in_force(&plugins->config, &arena);
    remove_unlisted(plugins, entries);
    note_digests(&plugins->host, entries);
    SL_EACH (entry, entries) {
        sl_map *supervisors = &plugins->supervisors[entry->kind->id];
        if (!sl_map_get(supervisors, entry->name))
            sl_map_put(supervisors, entry->name, sl_supervisor_new(&plugins->host));
        sl_env_from_read(&arena, entry, secret, userdata);
        sl_supervisor *supervisor = sl_map_get(supervisors, entry->name);
        const sl_plugin_spec *old = sl_supervisor_outgoing(supervisor, entry);
        if (old && old->source == SL_PLUGIN_OCI && !old->disabled)
            sl_supervisor_update_outgoing(supervisor,
                                          open_repository(plugins, &arena, old->location));
        sl_supervisor_configure(supervisor, entry,
                                read_access(plugins, &arena, entry, secret, userdata));
    }
    return r;
}

void sl_plugins_list(const sl_plugins *plugins, sl_arena *arena, sl_plugin_statuses *statuses)
{
    SL_EACH_PLUGIN_KIND (kind) {
        SL_MAP_EACH (each, &plugins->supervisors[kind->id])
            *SL_PUSH(arena, *statuses) = sl_supervisor_status(each->value);
    }
}

/* Plugins must use our --context, or they would judge a release by another cluster. No variable
 * selects a context, but the first file of KUBECONFIG that names one wins, so we put such a file
 * first. */
static int kubeconfig_for(const sl_plugins_options *options, char **ret, sl_error *err)
{
    if (!options->context) {
        *ret = sl_strdup(options->kubeconfig);
        return 0;
    }
    json_auto_t *choice = json_pack("{s:s, s:s, s:o}", "apiVersion", "v1", "kind", "Config",
                                    "current-context", sl_json_text(options->context));
    int r = sl_folder_make(options->cache_folder, err);
    if (r < 0)
        return r;
    SL_AUTO_FREE char *folder = realpath(options->cache_folder, NULL);
    if (!folder)
        return sl_error_errno(err, "%s", options->cache_folder);
    SL_AUTO_FREE char *path =
        sl_format("%s/context-%.16s.json", folder, sl_json_digest(choice).hex);
    SL_AUTO_FREE char *text = sl_json_dump(choice);
    r = sl_file_write(path, text, strlen(text), 0600, err);
    if (r == 0)
        *ret = sl_format("%s:%s", path, options->kubeconfig);
    return r;
}

int sl_plugins_new(uv_loop_t *loop, const sl_plugins_options *options, sl_plugins **ret,
                   sl_error *err)
{
    if (sl_empty(options->cache_folder))
        return sl_error_set(err, -EINVAL, "plugins need a cache folder");
    char *kubeconfig = NULL;
    int r = kubeconfig_for(options, &kubeconfig, err);
    if (r < 0)
        return sl_error_wrap(err, r, "check --cache-dir");

    sl_plugins *plugins = sl_alloc(sizeof *plugins);
    plugins->host = (sl_host){loop, sl_strdup(options->cache_folder), kubeconfig};
    plugins->may_call = options->may_call;
    plugins->keyring = options->keyring;
    plugins->userdata = options->userdata;
    sl_plugins_configure(plugins, NULL, NULL, NULL, NULL);
    plugins->host.observer = options->observer;
    *ret = plugins;
    return 0;
}

void sl_plugins_close(sl_plugins *plugins)
{
    if (!plugins)
        return;
    while (!LIST_EMPTY(&plugins->calls))
        sl_plugins_cancel(LIST_FIRST(&plugins->calls));
    SL_EACH_PLUGIN_KIND (kind) {
        SL_MAP_EACH (each, &plugins->supervisors[kind->id])
            sl_supervisor_free(each->value);
        sl_map_done(&plugins->supervisors[kind->id], NULL);
    }
    sl_plugin_config_done(&plugins->config);
    sl_host_done(&plugins->host);
    free(plugins);
}
