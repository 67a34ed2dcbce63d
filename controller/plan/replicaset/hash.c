#include "plan/replicaset/hash.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"

#define PROBE                                                                                      \
    "exec httpGet tcpSocket grpc initialDelaySeconds timeoutSeconds periodSeconds "                \
    "successThreshold failureThreshold"
#define CONTAINER                                                                                  \
    "name image command args workingDir ports envFrom env resources restartPolicy volumeMounts "   \
    "livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath "                  \
    "terminationMessagePolicy imagePullPolicy securityContext"

/* The order of the members of the object under each key. Those not listed follow, sorted. */
static const struct layout {
    const char *key, *members;
} layouts[] = {
    {"analysis", "templates args dryRun measurementRetention analysisRunMetadata"},
    {"analysisRunMetadata", "labels"},
    {"containers", CONTAINER},
    {"httpGet", "path port host scheme"},
    {"initContainers", CONTAINER},
    {"livenessProbe", PROBE},
    {"measurementRetention", "metricName"},
    {"metadata", "labels"},
    {"plugin", "name"},
    {"ports", "name hostPort containerPort protocol"},
    {"readinessProbe", PROBE},
    {"spec", "volumes initContainers containers restartPolicy terminationGracePeriodSeconds "
             "dnsPolicy nodeSelector serviceAccountName automountServiceAccountToken "
             "securityContext imagePullSecrets affinity schedulerName tolerations"},
    {"startupProbe", PROBE},
    {"templates", "templateName"},
    {"volumeMounts", "name readOnly mountPath"},
    {"volumes", "name"},
};

static sl_strings members_in_order(sl_arena *arena, json_t *object, const char *key)
{
    sl_strings known = {0}, members = {0};
    for (size_t i = 0; i < SL_COUNT(layouts); i++)
        if (sl_equal(layouts[i].key, key))
            known = sl_split(arena, layouts[i].members, ' ');

    json_t *rest = sl_arena_json(arena, json_copy(object)), *value;
    SL_EACH (name, known)
        if (json_object_del(rest, *name) == 0)
            *SL_PUSH(arena, members) = *name;
    size_t placed = members.count;
    const char *name;
    json_object_foreach (rest, name, value)
        *SL_PUSH(arena, members) = name;
    if (members.count > placed)
        sl_sort((sl_strings){members.items + placed, members.count - placed});
    return members;
}

/* `key` is what the value is found under; NULL inside a plugin's config, which is free-form. */
static json_t *laid_out(sl_arena *arena, json_t *value, const char *key)
{
    if (json_is_array(value)) {
        json_t *list = json_array();
        SL_JSON_EACH (element, value)
            json_array_append_new(list, laid_out(arena, element, key));
        return list;
    }
    if (!json_is_object(value))
        return json_incref(value);

    json_t *source = sl_arena_json(arena, json_copy(value)), *object = json_object();
    if (sl_one_of(key, SL_STRINGS("containers", "initContainers")))
        sl_json_ensure(source, "resources");
    sl_strings members = members_in_order(arena, source, key);
    SL_EACH (name, members) {
        json_t *member = json_object_get(source, *name);
        const char *inner = key && !sl_equal(*name, "config") ? *name : NULL;
        if (!key || !json_is_null(member))
            json_object_set_new(object, *name, laid_out(arena, member, inner));
    }
    return object;
}

static void put_like_go(sl_pass *pass, sl_buf *out, const json_t *value, const char *key)
{
    json_auto_t *ordered = laid_out(pass->arena, (json_t *)value, key);
    SL_AUTO_FREE char *text = sl_json_dump(ordered);
    for (const char *c = text; *c; c++)
        if (strchr("<>&", *c))
            sl_buf_printf(out, "\\u%04x", *c);
        else
            sl_buf_putc(out, *c);
}

/* 32-bit FNV-1a in decimal, with the digits replaced so that it spells no words. */
static const char *short_hash(sl_pass *pass, const sl_buf *input)
{
    uint32_t hash = UINT32_C(2166136261);
    for (size_t i = 0; i < input->length; i++)
        hash = (hash ^ (unsigned char)input->data[i]) * UINT32_C(16777619);
    char *digits = sl_sprintf(pass, "%" PRIu32, hash);
    for (char *digit = digits; *digit; digit++)
        *digit = "456789bcdf"[*digit - '0'];
    return digits;
}

const char *sl_steps_hash(sl_pass *pass, const json_t *steps)
{
    SL_AUTO_BUF input = {0};
    put_like_go(pass, &input, steps, "steps");
    return short_hash(pass, &input);
}

const char *sl_template_hash(sl_pass *pass, const json_t *template, int64_t collisions)
{
    SL_AUTO_BUF input = {0};
    put_like_go(pass, &input, template, "template");
    for (int byte = 0; collisions && byte < 8; byte++)
        sl_buf_putc(&input, (char)((uint64_t)collisions >> (8 * byte)));
    return short_hash(pass, &input);
}
