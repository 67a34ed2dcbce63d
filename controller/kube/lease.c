#include "kube/lease.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "io/handle.h"

#define RETRY_MS 500
#define TOPIC_ANNOTATION "sluice.dev/topic"

struct sl_lease {
    uv_timer_t timer;
    sl_lease_options options;
    char *identity, *relay_name;
    /* The Lease has its own client, so that a renewal never queues behind other work. */
    sl_client *client;
    sl_exchange *exchange;

    json_t *seen;    /* the newest version of the Lease; NULL if there is none */
    int64_t seen_ms; /* all times here are monotonic */
    int64_t sent_ms, next_try_ms, held_until_ms;
    bool leading, resigning, handing_over;
    uint64_t relay_version; /* of the last relayed webhook */
    char *last_error;       /* the last one logged */
};

static void step(uv_timer_t *timer);

bool sl_lease_held(const sl_lease *lease)
{
    return lease->leading && sl_monotonic_ms() < lease->held_until_ms;
}

const char *sl_lease_identity(const sl_lease *lease)
{
    return lease->identity;
}

static const sl_entry *cached(const sl_lease *lease, const char *name)
{
    const sl_table *table = lease->options.leases;
    return sl_table_get(table, table->scope.namespace, name);
}

static void hear_relay(sl_lease *lease)
{
    const sl_entry *entry = cached(lease, lease->relay_name);
    if (!entry || entry->version == lease->relay_version)
        return;
    lease->relay_version = entry->version;
    json_auto_t *object = sl_json_load(entry->text);
    const char *topic = sl_annotation(object, TOPIC_ANNOTATION);
    if (topic && lease->leading && !lease->resigning)
        lease->options.relayed(topic, lease->options.userdata);
}

void sl_lease_notice(sl_lease *lease)
{
    hear_relay(lease);
    sl_timer_in(&lease->timer, step, 0);
}

static void set_leading(sl_lease *lease, bool leading)
{
    if (lease->leading == leading || lease->resigning)
        return;
    lease->leading = leading;
    sl_log(leading ? SL_LOG_INFO : SL_LOG_WARN, "lease",
           leading ? "%s is now the leader" : "%s lost the Lease and stands by", lease->identity);
    lease->options.changed(leading, lease->options.userdata);
}

static void see(sl_lease *lease, json_t *object)
{
    json_decref(lease->seen);
    lease->seen = json_incref(object);
    lease->seen_ms = sl_monotonic_ms();
}

static void look_at_table(sl_lease *lease)
{
    const sl_entry *entry = cached(lease, lease->options.name);
    if (entry && entry->version > sl_version(lease->seen)) {
        json_auto_t *object = sl_json_load(entry->text);
        see(lease, object);
    }
}

static const char *holder_of(const sl_lease *lease)
{
    return sl_json_str(lease->seen, "spec", "holderIdentity");
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_lease *lease = userdata;
    int64_t duration_ms = lease->options.duration_ms;
    lease->exchange = NULL;
    lease->next_try_ms = sl_monotonic_ms() + RETRY_MS;
    sl_lease_notice(lease);

    if (reply->code == 0) {
        see(lease, reply->body);
        lease->held_until_ms = lease->sent_ms + duration_ms * 2 / 3;
        lease->next_try_ms = lease->sent_ms + duration_ms / SL_LEASE_RENEWALS;
        sl_replace(&lease->last_error, NULL);
        set_leading(lease, sl_monotonic_ms() < lease->held_until_ms);
    } else if ((reply->code == -ENOENT || reply->code == -ESTALE) && lease->seen) {
        /* Accept the table's copy next, even if its version is older, as it is after a restore of
         * etcd. */
        see(lease, NULL);
    } else if (reply->code != -EEXIST && reply->code != -ECANCELED &&
               !sl_equal(lease->last_error, reply->error)) {
        sl_replace(&lease->last_error, reply->error);
        sl_log(SL_LOG_WARN, "lease", "cannot write %s: %s", lease->options.name, reply->error);
    }
}

/* A Lease's times must have six decimals. */
static json_t *micro_time(int64_t ms)
{
    return json_sprintf("%.19s.%06" PRId64 "Z", sl_time_format(ms).text, ms % SL_SECOND * 1000);
}

/* Writes the Lease with this holder, if it is still as we last saw it. */
static void write_holder(sl_lease *lease, const char *holder)
{
    json_auto_t *spec = json_pack(
        "{s:s, s:I, s:o}", "holderIdentity", holder, "leaseDurationSeconds",
        (json_int_t)(lease->options.duration_ms / SL_SECOND), "renewTime", micro_time(sl_now_ms()));
    if (*holder && !sl_equal(holder_of(lease), holder)) {
        json_object_set(spec, "acquireTime", json_object_get(spec, "renewTime"));
        sl_json_set_int(spec, "leaseTransitions",
                        lease->seen ? sl_json_int(lease->seen, "spec", "leaseTransitions") + 1 : 0);
    }
    json_auto_t *body = json_pack(
        "{s:{s:s, s:s*}, s:O}", "metadata", "name", lease->options.name, "resourceVersion",
        sl_json_str(lease->seen, "metadata", "resourceVersion"), "spec", spec);
    sl_request request = {lease->seen ? SL_MERGE : SL_CREATE, lease->options.leases->scope,
                          .body = body};
    request.ref.name = lease->options.name;
    lease->sent_ms = sl_monotonic_ms();
    lease->exchange = sl_client_send(lease->client, SL_LANE_WRITES, &request, on_reply, lease);
}

static int64_t next_write_ms(const sl_lease *lease)
{
    if (sl_one_of(holder_of(lease), SL_STRINGS("", lease->identity)))
        return lease->next_try_ms;
    int64_t seconds = sl_json_int(lease->seen, "spec", "leaseDurationSeconds");
    return SL_MAX(lease->next_try_ms, lease->seen_ms + seconds * SL_SECOND);
}

/* Call it after any write under way has ended, since that write may still win the Lease. One try is
 * enough: if it fails, the Lease runs out. */
static void hand_over(sl_lease *lease)
{
    if (lease->exchange)
        return;
    lease->leading = false;
    if (!lease->handing_over && sl_equal(holder_of(lease), lease->identity))
        write_holder(lease, "");
    lease->handing_over = true;
}

static void step(uv_timer_t *timer)
{
    sl_lease *lease = timer->data;
    look_at_table(lease);
    if (lease->resigning) {
        hand_over(lease);
        return;
    }
    if (!sl_equal(holder_of(lease), lease->identity) || !sl_lease_held(lease))
        set_leading(lease, false);

    int64_t now_ms = sl_monotonic_ms();
    if (!lease->exchange && now_ms >= next_write_ms(lease))
        write_holder(lease, lease->identity);

    int64_t wake_ms = lease->exchange ? INT64_MAX : next_write_ms(lease);
    if (lease->leading)
        wake_ms = SL_MIN(wake_ms, lease->held_until_ms);
    sl_timer_in(timer, step, SL_MIN(wake_ms - now_ms, lease->options.duration_ms));
}

sl_lease *sl_lease_new(uv_loop_t *loop, const sl_lease_options *options)
{
    char host[HOST_NAME_MAX + 1] = "";
    uint32_t salt = 0;
    gethostname(host, HOST_NAME_MAX);
    uv_random(NULL, NULL, &salt, sizeof salt, 0, NULL);

    sl_lease *lease = sl_alloc(sizeof *lease);
    sl_timer_init(loop, &lease->timer, lease);
    lease->options = *options;
    lease->identity = sl_format("%s_%d_%08" PRIx32, host, getpid(), salt);
    lease->relay_name = sl_format("webhooks.%s", options->name);
    lease->client = sl_client_new(loop, options->cluster);
    sl_lease_notice(lease);
    return lease;
}

static void on_relay_reply(const sl_reply *reply, void *userdata)
{
    (void)userdata;
    if (reply->code < 0 && reply->code != -ECANCELED)
        sl_log(SL_LOG_WARN, "lease", "cannot pass a webhook on to the leader: %s", reply->error);
}

void sl_lease_relay(sl_lease *lease, const char *topic)
{
    /* The time makes each write a change, even if the topic is the same as the last. */
    json_auto_t *body = json_pack(
        "{s:s, s:s, s:{s:s, s:{s:o}}, s:{s:o}}", "apiVersion", sl_kind_lease.api_version, "kind",
        sl_kind_lease.name, "metadata", "name", lease->relay_name, "annotations", TOPIC_ANNOTATION,
        sl_json_text(topic), "spec", "renewTime", micro_time(sl_now_ms()));
    sl_request request = {SL_APPLY, lease->options.leases->scope, .body = body};
    request.ref.name = lease->relay_name;
    sl_client_send(lease->client, SL_LANE_EVENTS, &request, on_relay_reply, NULL);
}

void sl_lease_resign(sl_lease *lease)
{
    lease->resigning = true;
    step(&lease->timer);
}

bool sl_lease_busy(const sl_lease *lease)
{
    return lease->exchange || !lease->handing_over;
}

void sl_lease_close(sl_lease *lease)
{
    if (!lease)
        return;
    if (lease->exchange)
        sl_exchange_cancel(lease->exchange);
    sl_client_close(lease->client);
    json_decref(lease->seen);
    free(lease->identity);
    free(lease->relay_name);
    free(lease->last_error);
    sl_handle_free(&lease->timer);
}
