/* Input: JSON. jansson's own reader and writer are the judges. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"

void fuzz_one(fuzz_input *in)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    json_auto_t *exact = json_loadb(in->text, in->length, flags, NULL);
    json_auto_t *rounded = json_loadb(in->text, in->length, flags | JSON_DECODE_INT_AS_REAL, NULL);

    json_auto_t *value = NULL;
    sl_error err = {0};
    bool refused = fuzz_refused(sl_json_parse(in->text, in->length, &value, &err), &err);
    REQUIRE(refused == (!rounded || memchr(in->text, '\0', in->length)));

    json_auto_t *reply = sl_json_load_reply(in->text, in->length);
    REQUIRE(refused || reply);
    if (refused)
        return;
    REQUIRE(exact ? json_equal(value, exact) : sl_json_equal(value, rounded));
    const size_t compact = JSON_COMPACT | JSON_ENCODE_ANY;
    REQUIRE(sl_equal(sl_arena_own(in->arena, sl_json_dump(value)),
                     sl_arena_own(in->arena, json_dumps(value, compact))));
    const char *sorted = sl_arena_own(in->arena, json_dumps(value, compact | JSON_SORT_KEYS));
    REQUIRE(sl_equal(sl_json_digest(value).hex, sl_sha256(sorted, strlen(sorted)).hex));
    json_auto_t *again = sl_json_load_stored(sl_arena_own(in->arena, sl_json_dump(value)));
    REQUIRE(json_equal(value, again));
}
