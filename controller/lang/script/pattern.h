/* pattern.h: Lua's patterns, with a matcher that counts its steps. Lua's own can backtrack for
 * hours within one instruction. Both functions raise Lua errors. */
#pragma once

#include "lang/script/sandbox.h"

#define SCRIPT_MAX_CAPTURES 32

typedef struct script_pattern script_pattern;

typedef struct script_span {
    size_t begin, end;
    bool is_position; /* the capture `()` */
} script_span;

typedef struct script_match {
    script_span whole, captures[SCRIPT_MAX_CAPTURES];
    int capture_count;
} script_match;

/* Compiles the string at `index`, and pushes the userdata that holds the result. The string must
 * live as long. Unless `may_anchor`, a leading ^ is an ordinary character. */
const script_pattern *script_pattern_compile(lua_State *lua, int index, bool may_anchor);
bool script_pattern_is_anchored(const script_pattern *pattern);

/* The first match that begins at `from` or, unless the pattern is anchored, later. */
bool script_pattern_search(lua_State *lua, const script_pattern *pattern, const char *text,
                           size_t length, size_t from, script_match *ret);
