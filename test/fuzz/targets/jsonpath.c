/* Input: a JSONPath on one line, then a JSON document. */
#include "lang/jsonpath.h"
#include "base/json.h"
#include "fuzz.h"

static bool holds(json_t *whole, const json_t *part)
{
    bool found = whole == part;
    const char *key;
    json_t *member;
    json_object_foreach (whole, key, member)
        found = found || holds(member, part);
    SL_JSON_EACH (element, whole)
        found = found || holds(element, part);
    return found;
}

void fuzz_one(fuzz_input *in)
{
    const sl_jsonpath *path = NULL;
    sl_error err = {""};
    if (fuzz_refused(sl_jsonpath_parse(in->arena, fuzz_line(in), &path, &err), &err))
        return;
    json_t *document = fuzz_json(in);
    json_auto_t *matches = NULL;
    if (!document || fuzz_refused(sl_jsonpath_find(path, document, &matches, &err), &err))
        return;
    REQUIRE(json_array_size(matches) > 0);
    REQUIRE(holds(document, json_array_get(matches, json_array_size(matches) - 1)));
}
