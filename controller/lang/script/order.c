/* pairs() and next() in the order of the keys: numbers, then strings, then the rest. Lua's own
 * order changes from run to run, and a script's result would change with it. */
#include <stdlib.h>
#include <string.h>

#include "lang/script/sandbox.h"

#define BYTES_PER_STEP 64

typedef struct table_key {
    int rank;
    lua_Number number; /* of a number or a boolean; of a string, its length */
    const char *text;
    uintptr_t address;
    int place; /* in the list that pairs() keeps */
} table_key;

static table_key key_at(lua_State *lua, int index)
{
    size_t length = 0;
    const char *text =
        lua_type(lua, index) == LUA_TSTRING ? lua_tolstring(lua, index, &length) : NULL;
    script_spend(lua, 1 + (int64_t)(length / BYTES_PER_STEP));
    if (text)
        return (table_key){1, (lua_Number)length, text};
    if (lua_type(lua, index) == LUA_TNUMBER)
        return (table_key){0, lua_tonumber(lua, index)};
    return (table_key){2, lua_toboolean(lua, index),
                       .address = (uintptr_t)lua_topointer(lua, index)};
}

static int compare_keys(const void *left, const void *right)
{
    const table_key *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    int order =
        a->text && b->text ? memcmp(a->text, b->text, (size_t)SL_MIN(a->number, b->number)) : 0;
    if (order == 0)
        order = (a->number > b->number) - (a->number < b->number);
    return order ? order : (a->address > b->address) - (a->address < b->address);
}

static int next_in_order(lua_State *lua)
{
    enum {
        TABLE = 1,
        AFTER,
        LEAST
    };
    luaL_checktype(lua, TABLE, LUA_TTABLE);
    lua_settop(lua, AFTER);
    lua_pushnil(lua);
    table_key after = key_at(lua, AFTER), least = {0};
    for (lua_pushnil(lua); lua_next(lua, TABLE); lua_pop(lua, 1)) {
        table_key key = key_at(lua, -2);
        if ((lua_isnil(lua, AFTER) || compare_keys(&key, &after) > 0) &&
            (lua_isnil(lua, LEAST) || compare_keys(&key, &least) < 0)) {
            least = key;
            lua_copy(lua, -2, LEAST);
        }
    }
    if (lua_isnil(lua, LEAST))
        return 1;
    lua_pushvalue(lua, LEAST);
    lua_rawget(lua, TABLE);
    return 2;
}

typedef struct key_walk {
    size_t count, done;
    table_key keys[];
} key_walk;

/* Its upvalues are the table, the list of its keys, and the walk. */
static int walk_on(lua_State *lua)
{
    key_walk *walk = lua_touserdata(lua, lua_upvalueindex(3));
    while (walk->done < walk->count) {
        lua_rawgeti(lua, lua_upvalueindex(2), walk->keys[walk->done++].place);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, lua_upvalueindex(1));
        if (!lua_isnil(lua, -1))
            return 2;
        lua_pop(lua, 2); /* the loop has removed that member */
    }
    return 0;
}

static int pairs_in_order(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 1);
    lua_newtable(lua);
    int count = 0;
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1)) {
        lua_pushvalue(lua, -2);
        lua_rawseti(lua, 2, ++count);
    }

    key_walk *walk = lua_newuserdata(lua, sizeof *walk + (size_t)count * sizeof *walk->keys);
    *walk = (key_walk){.count = (size_t)count};
    for (int i = 0; i < count; i++) {
        lua_rawgeti(lua, 2, i + 1);
        walk->keys[i] = key_at(lua, -1);
        walk->keys[i].place = i + 1;
        lua_pop(lua, 1);
    }
    qsort(walk->keys, walk->count, sizeof *walk->keys, compare_keys);
    lua_pushcclosure(lua, walk_on, 3);
    return 1;
}

const luaL_Reg script_order_functions[] = {{"next", next_in_order}, {"pairs", pairs_in_order}, {0}};
