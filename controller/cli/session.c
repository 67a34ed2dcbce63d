#include "cli/session.h"

#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "io/handle.h"
#include "kube/events.h"

#define MAX_CONFLICTS 30
#define PROBE_EVERY_MS (2 * SL_SECOND)
#define CUT_OFF_AFTER_MS (5 * SL_SECOND)

struct sl_session {
    uv_loop_t loop;
    uv_timer_t timer;
    sl_kube_config cluster;
    sl_settings settings;
    sl_cache *cache;
    bool changed, timed_out;
    sl_session_fn *check; /* optional */
    void *check_userdata;

    sl_sending *probe; /* in flight */
    int64_t probed_ms;
    int64_t unanswered_ms; /* when the first probe since the last answer was sent; else 0 */
};

/* A write under way. */
typedef struct writing {
    sl_pass *pass;
    size_t index;
    sl_error *err;
    int code;
} writing;

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    (void)table, (void)before, (void)after;
    sl_session *session = userdata;
    session->changed = true;
    uv_stop(&session->loop);
}

int sl_session_open(const sl_args *args, sl_session **ret, sl_error *err)
{
    sl_session *session = SL_NEW(args->arena, sl_session, 1);
    int r = sl_kube_config_load(args->arena, sl_arg(args, "kubeconfig"), sl_arg(args, "context"),
                                &session->cluster, err);
    if (r < 0)
        return r;

    session->settings = (sl_settings){
        .home_namespace =
            sl_or(sl_arg(args, "namespace"), sl_or(session->cluster.namespace, "default")),
        .config_map = "sluice-config",
        .chart_interval_ms = SL_MINUTE,
    };
    uv_loop_init(&session->loop);
    sl_timer_init(&session->loop, &session->timer, session);
    session->cache = sl_cache_new(
        &session->loop, &(sl_cache_options){.home = &session->cluster,
                                            .home_namespace = session->settings.home_namespace,
                                            .by_namespace = true,
                                            .changed = on_change,
                                            .userdata = session});
    *ret = session;
    return 0;
}

void sl_session_close(sl_session **pointer)
{
    sl_session *session = SL_TAKE(*pointer);
    if (!session)
        return;
    if (session->probe)
        sl_sending_cancel(session->probe);
    sl_cache_close(session->cache);
    uv_close((uv_handle_t *)&session->timer, NULL);
    while (uv_run(&session->loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(&session->loop);
}

int sl_ref_parse(const char *text, sl_ref *ret, sl_error *err)
{
    static const struct {
        const sl_kind *kind;
        const char *short_name;
    } kinds[] = {{&sl_kind_rollout, "ro"},
                 {&sl_kind_application_set, "appset"},
                 {&sl_kind_application, "app"},
                 {&sl_kind_experiment, "exp"}};

    const char *slash = strchr(text, '/');
    SL_AUTO_FREE char *word = sl_strndup(text, strcspn(text, "./"));
    for (size_t i = 0; slash && slash[1] && i < SL_COUNT(kinds); i++) {
        const sl_kind *kind = kinds[i].kind;
        if (strcasecmp(word, kind->name) == 0 || strcasecmp(word, kind->plural) == 0 ||
            strcasecmp(word, kinds[i].short_name) == 0) {
            *ret = (sl_ref){.kind = kind, .name = slash + 1};
            return 0;
        }
    }
    return sl_error_set(
        err, -EINVAL,
        "\"%s\" is not rollout/NAME, applicationset/NAME, application/NAME or experiment/NAME",
        text);
}

int sl_session_open_on(const sl_args *args, sl_session **ret, sl_ref *ret_object)
{
    sl_error err;
    *ret_object = (sl_ref){0};
    if (args->operands.count && sl_ref_parse(args->operands.items[0], ret_object, &err) < 0)
        return sl_misuse(args, "%s", err.text);
    if (ret_object->kind == &sl_kind_experiment && !args->command->takes_experiments)
        return sl_misuse(args, "only `sluice status` and `sluice abort` take an Experiment");
    if (sl_session_open(args, ret, &err) < 0)
        return sl_fail("%s", err.text);
    ret_object->namespace = (*ret)->settings.home_namespace;
    return SL_EXIT_OK;
}

static void on_timeout(uv_timer_t *timer)
{
    sl_session *session = timer->data;
    session->timed_out = true;
    uv_stop(&session->loop);
}

static void run_until(sl_session *session, const bool *done, int64_t timeout_ms)
{
    session->timed_out = false;
    uv_update_time(&session->loop);
    sl_timer_in(&session->timer, on_timeout, timeout_ms);
    while (!*done && !session->timed_out)
        uv_run(&session->loop, UV_RUN_DEFAULT);
    uv_timer_stop(&session->timer);
}

bool sl_session_wait(sl_session *session, int64_t timeout_ms)
{
    run_until(session, &session->changed, timeout_ms);
    return session->changed;
}

void sl_session_idle(sl_session *session, int64_t ms)
{
    run_until(session, &session->timed_out, ms);
}

static void on_written(const sl_reply *reply, void *userdata)
{
    writing *write = userdata;
    write->code = reply->code;
    if (reply->code == 0)
        sl_pass_wrote(write->pass, write->index, reply->body);
    else
        sl_error_format(write->err, "%s", reply->error);
}

static void on_recorded(const sl_reply *reply, void *answered)
{
    (void)reply;
    *(bool *)answered = true;
}

/* The command has already taken effect, so it does not fail if the user may not create events. */
static void send_events(sl_session *session, sl_pass *pass)
{
    SL_EACH (event, pass->events) {
        sl_request request = sl_event_request(pass->arena, pass->self->json, event);
        bool answered = false;
        sl_cache_send(session->cache, SL_LANE_EVENTS, &request, on_recorded, &answered);
        while (!answered)
            uv_run(&session->loop, UV_RUN_ONCE);
    }
}

static int send_writes(sl_session *session, sl_pass *pass, sl_error *err)
{
    for (size_t i = 0; i < pass->writes.count; i++) {
        writing write = {pass, i, err, -EINPROGRESS};
        sl_cache_send(session->cache, SL_LANE_WRITES, &pass->writes.items[i], on_written, &write);
        while (write.code == -EINPROGRESS)
            uv_run(&session->loop, UV_RUN_ONCE);
        if (write.code < 0)
            return write.code;
    }
    if (pass->self)
        send_events(session, pass);
    return 0;
}

/* -EINPROGRESS if the pass read something that is still loading. */
static int run_once(sl_session *session, sl_ref self, sl_session_fn *fn, void *userdata,
                    sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    SL_CLEANUP(sl_memo_done) sl_memo memo = {0};
    SL_CLEANUP(sl_pass_done)
    sl_pass pass = {.arena = &arena,
                    .settings = &session->settings,
                    .now_ms = sl_now_ms(),
                    .memo = &memo,
                    .store = sl_cache_store(session->cache)};
    session->changed = false;
    pass.self = self.kind ? sl_get(&pass, self) : NULL;
    int r = 0;
    if (self.kind && !pass.self)
        r = sl_error_set(err, -ENOENT, "%s not found; is the namespace (-n) right?",
                         sl_ref_text(&arena, self));
    else if (pass.self && session->check)
        r = session->check(&pass, session->check_userdata, err);
    if (r == 0)
        r = fn(&pass, userdata, err);

    SL_EACH (table, pass.tables)
        sl_cache_watch(session->cache, *table);
    if (pass.missing && pass.missing->state == SL_TABLE_FAILED)
        return sl_error_set(err, -EIO, "%s", pass.missing->problem);
    if (pass.missing)
        return -EINPROGRESS;
    return r < 0 ? r : send_writes(session, &pass, err);
}

int sl_session_run(sl_session *session, sl_ref self, sl_session_fn *fn, void *userdata,
                   sl_error *err)
{
    for (int conflicts = 0;;) {
        int r = run_once(session, self, fn, userdata, err);
        if (r != -EINPROGRESS && (r != -ESTALE || ++conflicts == MAX_CONFLICTS))
            return r;
        sl_session_wait(session, SL_SECOND);
    }
}

void sl_session_require(sl_session *session, sl_session_fn *check, void *userdata)
{
    session->check = check;
    session->check_userdata = userdata;
}

sl_cache *sl_session_cache(sl_session *session)
{
    return session->cache;
}

static void on_probed(const sl_reply *reply, void *userdata)
{
    sl_session *session = userdata;
    session->probe = NULL;
    if (reply->code == 0 || reply->code == -EACCES || reply->code == -ENOENT)
        session->unanswered_ms = 0;
}

bool sl_session_is_cut_off(sl_session *session)
{
    int64_t now_ms = sl_monotonic_ms();
    if (!session->probe && now_ms - session->probed_ms >= PROBE_EVERY_MS) {
        session->probed_ms = now_ms;
        session->unanswered_ms = session->unanswered_ms ? session->unanswered_ms : now_ms;
        session->probe =
            sl_cache_send(session->cache, SL_LANE_CALLS, &(sl_request){SL_GET, .path = "/version"},
                          on_probed, session);
    }
    return session->unanswered_ms && now_ms - session->unanswered_ms >= CUT_OFF_AFTER_MS;
}

typedef struct reading {
    json_t **ret;
    sl_error *err;
    int code;
} reading;

static void on_read(const sl_reply *reply, void *userdata)
{
    reading *read = userdata;
    read->code = reply->code;
    if (reply->code == 0)
        *read->ret = json_incref(reply->body);
    else
        sl_error_format(read->err, "%s", reply->error);
}

int sl_session_get(sl_session *session, sl_ref ref, json_t **ret, sl_error *err)
{
    reading read = {ret, err, -EINPROGRESS};
    sl_cache_send(session->cache, SL_LANE_CALLS, &(sl_request){SL_GET, ref}, on_read, &read);
    while (read.code == -EINPROGRESS)
        uv_run(&session->loop, UV_RUN_ONCE);
    return read.code;
}
