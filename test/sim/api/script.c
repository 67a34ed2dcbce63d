#include "api/script.h"

#include "api/kinds.h"
#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static const char *const verbs[] = {
    [SL_GET] = "get",       [SL_CREATE] = "create",   [SL_REPLACE] = "replace",
    [SL_MERGE] = "merge",   [SL_JSON_PATCH] = "json", [SL_APPLY] = "apply",
    [SL_DELETE] = "delete",
};

void sim_script_write(FILE *out, const sl_request *request)
{
    json_auto_t *line = json_pack(
        "{s:s, s:s, s:s*, s:s*, s:s*, s:O*, s:O*, s:s*, s:b}", "verb", verbs[request->verb], "kind",
        request->ref.kind->name, "namespace", request->ref.namespace, "name", request->ref.name,
        "subresource", request->subresource, "query", request->query, "body", request->body,
        "manager", request->manager, "dryRun", request->dry_run);
    SL_AUTO_FREE char *text = sl_json_dump(line);
    fprintf(out, "%s\n", text);
}

int sim_script_read(const json_t *line, sl_request *ret, sl_error *err)
{
    const sim_kind *kind = sim_kind_named(sl_json_str(line, "kind"));
    for (size_t verb = 0; kind && verb < SL_COUNT(verbs); verb++) {
        if (!sl_equal(verbs[verb], sl_json_str(line, "verb")))
            continue;
        *ret = (sl_request){
            (sl_verb)verb,
            {NULL, kind->kind, sl_json_str(line, "namespace"), sl_json_str(line, "name")},
            .subresource = sl_json_str(line, "subresource"),
            .query = sl_json_at(line, "query"),
            .body = sl_json_at(line, "body"),
            .manager = sl_json_str(line, "manager"),
            .dry_run = sl_json_bool(line, "dryRun")};
        return 0;
    }
    return sl_error_set(err, -EINVAL, "a request needs a known %s", kind ? "verb" : "kind");
}
