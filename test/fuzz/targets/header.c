/* Input: the value of a WWW-Authenticate or Link header. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"
#include "lang/header.h"

/* Any text comes back whole from a quoted parameter, and adds no other. */
static void check_quoting(sl_arena *arena, const char *text)
{
    const char *escaped = sl_arena_own(arena, sl_replace_all(text, "\\", "\\\\"));
    escaped = sl_arena_own(arena, sl_replace_all(escaped, "\"", "\\\""));

    const char *challenge = sl_arena_format(arena, "Bearer realm=\"%s\"", escaped);
    REQUIRE(json_equal(sl_header_challenges(arena, challenge),
                       sl_arena_pack(arena, "{s:{s:s}}", "bearer", "realm", text)));
    const char *links = sl_arena_format(arena, "<a>; title=\"%s\", <b>; rel=next", escaped);
    REQUIRE(sl_equal(sl_header_next_link(arena, links), "b"));
}

void fuzz_one(fuzz_input *in)
{
    REQUIRE(sl_header_challenges(in->arena, in->text));
    const char *next = sl_header_next_link(in->arena, in->text);
    REQUIRE(!next || strstr(in->text, next));
    if (*in->text && sl_utf8_valid(in->text, strlen(in->text)))
        check_quoting(in->arena, in->text);
}
