/* string.find(), match(), gmatch() and gsub(), on the matcher of pattern.h. */
#include <string.h>

#include "lang/script/pattern.h"

#define BYTES_PER_STEP 64

static void push_span(lua_State *lua, const char *text, script_span span)
{
    if (span.is_position)
        lua_pushinteger(lua, (lua_Integer)span.begin + 1);
    else
        lua_pushlstring(lua, text + span.begin, span.end - span.begin);
}

static int push_captures(lua_State *lua, const char *text, const script_match *match)
{
    luaL_checkstack(lua, match->capture_count, "too many captures");
    for (int i = 0; i < match->capture_count; i++)
        push_span(lua, text, match->captures[i]);
    return match->capture_count;
}

/* The captures, or else the whole match. */
static int push_results(lua_State *lua, const char *text, const script_match *match)
{
    if (match->capture_count > 0)
        return push_captures(lua, text, match);
    push_span(lua, text, match->whole);
    return 1;
}

/* The third argument counts from 1, or from the end if it is negative. */
static size_t starting_point(lua_State *lua, size_t length)
{
    lua_Integer given = sl_clamp(luaL_optinteger(lua, 3, 1), INT32_MIN, INT32_MAX);
    return (size_t)SL_MAX(given < 0 ? given + (lua_Integer)length : given - 1, 0);
}

static bool find_plain(lua_State *lua, const char *text, size_t length, size_t from,
                       script_match *ret)
{
    size_t part_length = 0;
    const char *part = lua_tolstring(lua, 2, &part_length);
    const char *found =
        from <= length ? memmem(text + from, length - from, part, part_length) : NULL;
    size_t begin = found ? (size_t)(found - text) : SL_MAX(length, from);
    script_spend(lua, (int64_t)((begin - from + part_length) / BYTES_PER_STEP));
    *ret = (script_match){.whole = {begin, begin + part_length}};
    return found;
}

static int string_find(lua_State *lua)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, 1, &length);
    size_t from = starting_point(lua, length);
    bool is_plain = !strpbrk(luaL_checkstring(lua, 2), "^$*+?.([%-") || lua_toboolean(lua, 4);
    script_match match;
    if (is_plain ? !find_plain(lua, text, length, from, &match)
                 : !script_pattern_search(lua, script_pattern_compile(lua, 2, true), text, length,
                                          from, &match)) {
        lua_pushnil(lua);
        return 1;
    }
    lua_pushinteger(lua, (lua_Integer)match.whole.begin + 1);
    lua_pushinteger(lua, (lua_Integer)match.whole.end);
    return 2 + push_captures(lua, text, &match);
}

static int string_match(lua_State *lua)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, 1, &length);
    size_t from = starting_point(lua, length);
    script_match match;
    if (script_pattern_search(lua, script_pattern_compile(lua, 2, true), text, length, from,
                              &match))
        return push_results(lua, text, &match);
    lua_pushnil(lua);
    return 1;
}

/* Where the search goes on: an empty match must not be found again. */
static size_t after(const script_match *match)
{
    return match->whole.end + (match->whole.end == match->whole.begin);
}

/* Its upvalues are the text, the pattern, the compiled pattern, and where to go on. */
static int next_match(lua_State *lua)
{
    size_t length = 0;
    const char *text = lua_tolstring(lua, lua_upvalueindex(1), &length);
    script_match match;
    if (!script_pattern_search(lua, lua_touserdata(lua, lua_upvalueindex(3)), text, length,
                               (size_t)lua_tointeger(lua, lua_upvalueindex(4)), &match))
        return 0;
    lua_pushinteger(lua, (lua_Integer)after(&match));
    lua_replace(lua, lua_upvalueindex(4));
    return push_results(lua, text, &match);
}

static int string_gmatch(lua_State *lua)
{
    luaL_checkstring(lua, 1);
    lua_settop(lua, 2);
    script_pattern_compile(lua, 2, false);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_match, 4);
    return 1;
}

/* %0 is the whole match, and so is %1 if there are no captures. */
static script_span numbered(lua_State *lua, const script_match *match, int number)
{
    if (number > SL_MAX(match->capture_count, 1))
        luaL_error(lua, "invalid capture index %%%d in the replacement", number);
    return number > 0 && match->capture_count > 0 ? match->captures[number - 1] : match->whole;
}

static void add_expanded(lua_State *lua, luaL_Buffer *out, const char *text,
                         const script_match *match)
{
    size_t length = 0;
    const char *form = lua_tolstring(lua, 3, &length);
    script_spend(lua, (int64_t)length);
    for (size_t i = 0; i < length; i++) {
        bool escaped = form[i] == '%' && i + 1 < length;
        i += escaped;
        if (escaped && form[i] >= '0' && form[i] <= '9') {
            push_span(lua, text, numbered(lua, match, form[i] - '0'));
            luaL_addvalue(out);
        } else {
            luaL_addlstring(out, &form[i], 1);
        }
    }
}

/* The third argument of gsub() is a text with %1 in it, a function or a table. */
static void add_replacement(lua_State *lua, luaL_Buffer *out, const char *text,
                            const script_match *match)
{
    if (lua_isstring(lua, 3)) {
        add_expanded(lua, out, text, match);
        return;
    }
    if (lua_istable(lua, 3)) {
        push_span(lua, text, numbered(lua, match, 1));
        lua_gettable(lua, 3);
    } else {
        lua_pushvalue(lua, 3);
        lua_call(lua, push_results(lua, text, match), 1);
    }
    if (!lua_toboolean(lua, -1)) {
        lua_pop(lua, 1);
        push_span(lua, text, match->whole);
    }
    if (!lua_isstring(lua, -1))
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    luaL_addvalue(out);
}

static int string_gsub(lua_State *lua)
{
    size_t length = 0, copied = 0, from = 0;
    const char *text = luaL_checklstring(lua, 1, &length);
    luaL_argcheck(lua, lua_isstring(lua, 3) || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
                  "string, function or table expected");
    lua_Integer most = luaL_optinteger(lua, 4, INT32_MAX), count = 0;
    const script_pattern *pattern = script_pattern_compile(lua, 2, true);
    if (script_pattern_is_anchored(pattern))
        most = SL_MIN(most, 1);

    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    script_match match;
    for (; count < most && script_pattern_search(lua, pattern, text, length, from, &match);
         count++) {
        luaL_addlstring(&out, text + copied, match.whole.begin - copied);
        add_replacement(lua, &out, text, &match);
        copied = match.whole.end;
        from = after(&match);
    }
    luaL_addlstring(&out, text + copied, length - copied);
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}

const luaL_Reg script_search_functions[] = {
    {"find", string_find},
    {"gmatch", string_gmatch},
    {"gsub", string_gsub},
    {"match", string_match},
    {0},
};
