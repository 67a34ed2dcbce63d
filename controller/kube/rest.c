#include "kube/rest.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "kube/go_json.h"

#define JSON "application/json"
#define MAX_ERROR_BYTES 1000

static const struct {
    const char *method, *content_type;
} verbs[] = {
    [SL_GET] = {"GET", NULL},
    [SL_CREATE] = {"POST", JSON},
    [SL_REPLACE] = {"PUT", JSON},
    [SL_MERGE] = {"PATCH", "application/merge-patch+json"},
    [SL_JSON_PATCH] = {"PATCH", "application/json-patch+json"},
    [SL_APPLY] = {"PATCH", "application/apply-patch+yaml"},
    [SL_DELETE] = {"DELETE", JSON},
};

static void add_parameter(sl_buf *target, const char *name, const char *value)
{
    SL_AUTO_FREE char *escaped = sl_url_escape(value);
    sl_buf_printf(target, "%c%s=%s", strchr(sl_buf_text(target), '?') ? '&' : '?', name, escaped);
}

static char *target_of(sl_arena *arena, const sl_request *request)
{
    sl_ref ref = request->ref;
    if (request->verb == SL_CREATE && !request->subresource)
        ref.name = NULL;

    sl_buf target = {0};
    sl_buf_puts(&target, request->path ? request->path : sl_ref_path(arena, ref));
    if (request->subresource)
        sl_buf_printf(&target, "/%s", request->subresource);

    const char *name;
    json_t *value;
    json_object_foreach (request->query, name, value)
        add_parameter(&target, name, sl_or(json_string_value(value), ""));
    if (request->verb != SL_GET && request->verb != SL_DELETE)
        add_parameter(&target, "fieldManager", sl_or(request->manager, "sluice"));
    if (request->verb == SL_APPLY)
        add_parameter(&target, "force", "true");
    if (request->dry_run)
        add_parameter(&target, "dryRun", "All");
    return sl_buf_take(&target);
}

static const char *accept_of(const sl_request *request)
{
    const sl_kind *kind = request->ref.kind;
    bool collection = request->verb == SL_GET && !request->path && sl_empty(request->ref.name);
    if (!collection || !kind->metadata_only)
        return JSON;
    return sl_json_at(request->query, "watch")
               ? JSON ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," JSON
               : JSON ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," JSON;
}

static char *body_text(const sl_request *request, const json_t *body)
{
    const sl_kind *kind = request->ref.kind;
    bool compared_as_bytes = kind && sl_equal(kind->name, sl_kind_controller_revision.name);
    return compared_as_bytes ? sl_go_json_dump(body) : sl_json_dump(body);
}

sl_rest_request sl_rest_encode(sl_arena *arena, const sl_request *request)
{
    json_auto_t *body = json_copy(request->body);
    /* When a delete has a body, the server reads its options from there alone. */
    if (body && request->verb == SL_DELETE && request->dry_run)
        json_object_set_new(body, "dryRun", json_pack("[s]", "All"));

    return (sl_rest_request){
        .method = verbs[request->verb].method,
        .target = sl_arena_own(arena, target_of(arena, request)),
        .content_type = verbs[request->verb].content_type,
        .accept = accept_of(request),
        .body = body ? sl_arena_own(arena, body_text(request, body)) : NULL,
        .changes = request->verb != SL_GET && !request->dry_run,
        .json_patch = request->verb == SL_JSON_PATCH,
        .managed_fields = request->managed_fields,
    };
}

static int code_of(const sl_rest_request *request, long status, const json_t *body)
{
    switch (status) {
    case 401:
    case 403:
        return -EACCES;
    case 404:
        return -ENOENT;
    case 409:
        return sl_equal(sl_json_str(body, "reason"), "AlreadyExists") ? -EEXIST : -ESTALE;
    case 410:
        return -ESTALE;
    case 422:
        /* A failed `test` and an invalid result get the same status. Only the invalid result names
         * a field. */
        return request->json_patch && !sl_json_at(body, "details", "causes") ? -ESTALE : -EINVAL;
    case 400:
    case 413:
        return -EINVAL;
    case 429:
        return -EAGAIN;
    case 504:
        return -ETIMEDOUT;
    default:
        return -EIO;
    }
}

sl_reply sl_rest_decode(sl_arena *arena, const sl_rest_request *request, long status,
                        const sl_buf *body)
{
    json_t *json = sl_arena_json(arena, request->managed_fields
                                            ? sl_json_load_stored(sl_buf_text(body))
                                            : sl_json_load_reply(body->data, body->length));

    if (status / 100 == 2) {
        if (!json_is_object(json))
            return (sl_reply){-EIO, "the server's answer is not JSON: is it a Kubernetes API?"};
        return (sl_reply){.body = json};
    }
    const char *stated = sl_json_str(json, "message");
    const char *message =
        sl_redact_message(arena, sl_or(stated, sl_buf_text(body)), request->secrets);
    if (sl_empty(stated))
        message = sl_arena_format(arena, "HTTP %ld %.200s", status,
                                  sl_trim(sl_arena_strdup(arena, message)));
    return (sl_reply){code_of(request, status, json),
                      sl_arena_own(arena, sl_abridge(message, MAX_ERROR_BYTES))};
}
