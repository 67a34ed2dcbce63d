/* Which of Lua's functions a script gets. Those that can loop without an instruction or an
 * allocation are wrapped or replaced, so that their work counts as steps. */
#include <lualib.h>

#include "base/text.h"
#include "lang/script/sandbox.h"

#define MOVES_PER_STEP 8

/* Calls the function that a wrapper stands for, with the wrapper's arguments. */
static int call_wrapped(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Replaces a function of the table on top of the stack. */
static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

static int counted_rep(lua_State *lua)
{
    script_spend(lua, luaL_checkint(lua, 2) / MOVES_PER_STEP);
    return call_wrapped(lua);
}

/* A __len method could give the wrapped function another length than the one that was counted. */
static int64_t length_of_list(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_argcheck(lua, !luaL_getmetafield(lua, 1, "__len"), 1, "it has a __len method");
    return (int64_t)lua_rawlen(lua, 1);
}

static int counted_walk(lua_State *lua)
{
    script_spend(lua, length_of_list(lua) / MOVES_PER_STEP);
    return call_wrapped(lua);
}

/* Only with a position do insert() and remove() move the elements after it. */
static int counted_move(lua_State *lua, bool has_position)
{
    int64_t length = length_of_list(lua);
    if (has_position)
        script_spend(lua, (length - luaL_optint(lua, 2, (int)length)) / MOVES_PER_STEP);
    return call_wrapped(lua);
}

static int counted_insert(lua_State *lua)
{
    return counted_move(lua, lua_gettop(lua) > 2);
}

static int counted_remove(lua_State *lua)
{
    return counted_move(lua, lua_gettop(lua) > 1);
}

static int counted_comparison(lua_State *lua)
{
    script_spend(lua, 1);
    if (lua_isnil(lua, lua_upvalueindex(1))) {
        lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
    return 1;
}

static int counted_sort(lua_State *lua)
{
    lua_settop(lua, 2);
    lua_pushcclosure(lua, counted_comparison, 1);
    return counted_walk(lua);
}

static int table_getn(lua_State *lua)
{
    lua_pushnumber(lua, (lua_Number)length_of_list(lua));
    return 1;
}

static int do_nothing(lua_State *lua)
{
    (void)lua;
    return 0;
}

static int require(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1);
    if (!sl_one_of(name, SL_STRINGS("math", "os", "string", "table")))
        return luaL_error(lua, "there is no module '%s'", name);
    lua_getglobal(lua, name);
    return 1;
}

/* Opens a library, leaves it on the stack, and removes all but the members that are listed. */
static void open_with(lua_State *lua, const char *name, lua_CFunction open, const char *const *kept)
{
    luaL_requiref(lua, name, open, true);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        if (!sl_one_of(lua_tostring(lua, -2), kept)) {
            lua_pushvalue(lua, -2);
            lua_pushnil(lua);
            lua_rawset(lua, -5);
        }
}

/* Gives a member of the table on top of the stack the name that it had in Lua 5.1 as well. */
static void alias(lua_State *lua, const char *name, const char *old_name)
{
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -2, old_name);
}

void script_open_libraries(lua_State *lua)
{
    open_with(lua, "_G", luaopen_base,
              SL_STRINGS("_G", "assert", "error", "getmetatable", "ipairs", "pcall", "rawequal",
                         "rawget", "rawset", "select", "setmetatable", "tonumber", "tostring",
                         "type", "xpcall"));
    luaL_setfuncs(lua, script_order_functions, 0);
    lua_register(lua, "print", do_nothing);
    lua_register(lua, "require", require);

    open_with(
        lua, "string", luaopen_string,
        SL_STRINGS("byte", "char", "format", "len", "lower", "rep", "reverse", "sub", "upper"));
    luaL_setfuncs(lua, script_search_functions, 0);
    wrap(lua, "rep", counted_rep);
    alias(lua, "gmatch", "gfind");

    open_with(lua, "table", luaopen_table,
              SL_STRINGS("concat", "insert", "maxn", "remove", "sort", "unpack"));
    wrap(lua, "concat", counted_walk);
    wrap(lua, "insert", counted_insert);
    wrap(lua, "remove", counted_remove);
    wrap(lua, "sort", counted_sort);
    lua_pushcfunction(lua, table_getn);
    lua_setfield(lua, -2, "getn");
    lua_getfield(lua, -1, "unpack");
    lua_setglobal(lua, "unpack");

    open_with(lua, "math", luaopen_math,
              SL_STRINGS("abs", "ceil", "exp", "floor", "fmod", "huge", "log", "log10", "max",
                         "min", "modf", "pi", "pow", "sqrt"));
    alias(lua, "fmod", "mod");

    lua_newtable(lua);
    luaL_setfuncs(lua, script_os_functions, 0);
    lua_setglobal(lua, "os");
    lua_pop(lua, 4);
}
