#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "pass/pass.h"

#define MAX_EVENT_BYTES 1024

void sl_begin_independent_writes(sl_pass *pass)
{
    pass->group++;
}

const char *sl_refusal_of(sl_pass *pass, sl_ref ref)
{
    if (!pass->refusals || !pass->refusals->first)
        return NULL;
    return sl_arena_strdup(pass->arena,
                           sl_map_get(&pass->refusals->by_object, sl_ref_text(pass->arena, ref)));
}

void sl_write(sl_pass *pass, sl_request request)
{
    request.group = pass->group;
    request.ref = sl_ref_copy(pass->arena, request.ref);
    *SL_PUSH(pass->arena, pass->writes) = request;
}

void sl_create(sl_pass *pass, const char *cluster, const sl_kind *kind, json_t *object)
{
    sl_json_set_str(object, "apiVersion", kind->api_version);
    sl_json_set_str(object, "kind", kind->name);
    sl_ref ref = {cluster, kind, sl_namespace(object), sl_name(object)};
    sl_write(pass, (sl_request){.verb = SL_CREATE, .ref = ref, .body = object});
}

static const char *version_text(sl_pass *pass, const sl_object *object)
{
    return sl_sprintf(pass, "%" PRIu64, object->version);
}

static void merge(sl_pass *pass, const sl_object *object, const char *subresource, json_t *patch)
{
    json_t *body = sl_keep(pass, json_deep_copy(patch));
    sl_json_set_str(sl_json_ensure(body, "metadata"), "resourceVersion",
                    version_text(pass, object));
    sl_write(pass, (sl_request){SL_MERGE, object->ref, .subresource = subresource, .body = body});
}

void sl_patch(sl_pass *pass, const sl_object *object, json_t *patch)
{
    if (patch)
        merge(pass, object, NULL, patch);
}

void sl_patch_finalizer(sl_pass *pass, const char *name, bool present)
{
    if (present == (sl_finalizer(pass->self->json, name) != NULL))
        return;
    json_t *before = sl_pack(pass, "{s:O}", "metadata", sl_json_at(pass->self->json, "metadata"));
    json_t *after = sl_keep(pass, json_deep_copy(before));
    sl_set_finalizer(after, name, present);
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(before, after)));
}

void sl_patch_spec(sl_pass *pass, const sl_object *object, json_t *operations)
{
    json_t *body =
        sl_pack(pass, "[{s:s, s:s, s:s}, {s:s, s:s, s:I}]", "op", "test", "path", "/metadata/uid",
                "value", object->uid, "op", "test", "path", "/metadata/generation", "value",
                (json_int_t)sl_generation(object->json));
    json_array_extend(body, operations);
    sl_write(pass, (sl_request){SL_JSON_PATCH, object->ref, .body = body});
}

void sl_set_status(sl_pass *pass, json_t *status)
{
    const sl_object *self = pass->self;
    json_t *change = sl_keep(pass, sl_json_diff(sl_json_at(self->json, "status"), status));
    if (change)
        merge(pass, self, self->ref.kind->has_status ? "status" : NULL,
              sl_pack(pass, "{s:O}", "status", change));
}

SL_MEMO_SLOT(debounced_since_ms, int64_t, NULL)

bool sl_debounce(sl_pass *pass, bool minor_change)
{
    int64_t *since_ms = debounced_since_ms(pass);
    if (minor_change && (!*since_ms || *since_ms > pass->now_ms))
        *since_ms = pass->now_ms;
    if (minor_change && !sl_wait_until(pass, *since_ms + SL_DEBOUNCE_MS))
        return true;
    *since_ms = 0;
    return false;
}

bool sl_set_status_debounced(sl_pass *pass, json_t *status, bool minor)
{
    const json_t *stored = sl_json_at(pass->self->json, "status");
    size_t before = pass->writes.count;
    if (!sl_debounce(pass, minor && !sl_json_equal(stored, status)))
        sl_set_status(pass, status);
    return pass->writes.count > before;
}

void sl_delete(sl_pass *pass, const sl_object *object)
{
    json_t *options =
        sl_pack(pass, "{s:s, s:{s:s, s:s}}", "propagationPolicy", "Background", "preconditions",
                "uid", object->uid, "resourceVersion", version_text(pass, object));
    sl_write(pass, (sl_request){SL_DELETE, object->ref, .body = options});
}

static bool same_object(sl_ref a, sl_ref b)
{
    return a.kind && b.kind && sl_equal(a.name, b.name) && sl_equal(a.namespace, b.namespace) &&
           sl_equal(a.kind->plural, b.kind->plural) && sl_equal(a.cluster, b.cluster);
}

/* Where a write keeps its resourceVersion precondition, or NULL if it has none. */
static json_t *version_guard(const sl_request *write)
{
    json_t *holder =
        sl_json_at(write->body, write->verb == SL_DELETE ? "preconditions" : "metadata");
    return sl_json_at(holder, "resourceVersion") ? holder : NULL;
}

static json_t *generation_guard(const sl_request *write)
{
    json_t *test = sl_json_find(write->body, "path", "/metadata/generation");
    return sl_equal(sl_json_str(test, "op"), "test") ? test : NULL;
}

/* A write that passed its precondition proves that nobody else had changed the object. The
 * pass's later writes to that object may therefore name the version that this write made. A
 * precondition on the generation proves less than one on the version. */
void sl_pass_wrote(sl_pass *pass, size_t index, const json_t *object)
{
    const sl_request *done = &pass->writes.items[index];
    for (size_t i = index + 1; i < pass->writes.count; i++) {
        const sl_request *later = &pass->writes.items[i];
        if (!same_object(done->ref, later->ref) || !sl_version(object))
            continue;
        if (version_guard(done) && version_guard(later))
            sl_json_set(version_guard(later), "resourceVersion",
                        sl_json_at(object, "metadata", "resourceVersion"));
        if ((version_guard(done) || generation_guard(done)) && generation_guard(later))
            sl_json_set_int(generation_guard(later), "value", sl_generation(object));
    }
}

void sl_emit_event(sl_pass *pass, sl_severity severity, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = sl_arena_vformat(pass->arena, format, args);
    va_end(args);
    size_t writes = pass->writes.count;
    bool follows_write =
        pass->group && writes && pass->writes.items[writes - 1].group == pass->group;
    *SL_PUSH(pass->arena, pass->events) = (sl_event){
        severity, sl_arena_strdup(pass->arena, reason),
        sl_arena_own(pass->arena, sl_clip(message, MAX_EVENT_BYTES)), follows_write ? writes : 0};
}

void sl_wake_at(sl_pass *pass, int64_t at_ms)
{
    at_ms = SL_MAX(at_ms, pass->now_ms);
    if (!pass->wake_ms || at_ms < pass->wake_ms)
        pass->wake_ms = at_ms;
}

bool sl_wait_until(sl_pass *pass, int64_t at_ms)
{
    if (pass->now_ms < at_ms)
        sl_wake_at(pass, at_ms);
    return pass->now_ms >= at_ms;
}
