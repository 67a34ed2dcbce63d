/* Input: JSON. jansson's own reader and writer are the judges. */
#include <string.h>

#include "base/json.h"
#include "base/json_write.h"
#include "base/text.h"
#include "fuzz.h"

static void check_writing(sl_arena *arena, const json_t *value, bool sort_keys)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | (sort_keys ? JSON_SORT_KEYS : 0);
    SL_AUTO_BUF text = {0};
    sl_json_write(&text, value, sort_keys);
    REQUIRE(sl_equal(text.data, sl_arena_own(arena, json_dumps(value, flags))));
}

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
    check_writing(in->arena, value, false);
    check_writing(in->arena, value, true);
}
