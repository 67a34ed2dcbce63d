/* Input: a YAML stream, which is also read as a Helm repository's index. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "fuzz.h"
#include "lang/helm_index.h"

/* JSON is YAML, so what was read reads the same when it is written as JSON. */
static void check_round_trip(sl_arena *arena, const json_t *documents)
{
    char *json = sl_arena_own(arena, json_dumps(documents, JSON_COMPACT | JSON_ENSURE_ASCII));
    REQUIRE(json);
    /* libyaml takes no DEL, no surrogate pair and no key of over 1,024 characters. */
    if (strchr(json, 0x7f) || strstr(json, "\\uD") || strlen(json) > 1024 ||
        strspn(json, "[") > SL_YAML_MAX_DEPTH)
        return;
    json_auto_t *again = NULL;
    REQUIRE(sl_yaml_parse(json, strlen(json), &again, NULL) == 0);
    REQUIRE(sl_json_equal(documents, again));
}

void fuzz_one(fuzz_input *in)
{
    sl_error err = {""};
    sl_index_entries entries = {0};
    fuzz_refused(sl_helm_index_read(in->arena, in->text, in->length, "web", &entries, &err), &err);
    SL_EACH (entry, entries)
        REQUIRE(!sl_empty(entry->version) && !sl_empty(entry->url));

    json_auto_t *documents = NULL;
    json_auto_t *lines = NULL;
    if (sl_yaml_parse_all(in->text, in->length, &documents, &lines, &err) < 0) {
        REQUIRE(sl_skip_prefix(err.text, "line "));
        return;
    }
    REQUIRE(json_array_size(lines) == json_array_size(documents));
    check_round_trip(in->arena, documents);
}
