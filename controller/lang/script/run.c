#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/script/sandbox.h"

#define CHUNK "script"

static void push_json(lua_State *lua, json_t *value)
{
    const char *key;
    json_t *member;
    lua_Integer length = 0;
    script_spend(lua, 1);
    luaL_checkstack(lua, 3, "the object is nested too deeply");
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        lua_createtable(lua, 0, (int)json_object_size(value));
        json_object_foreach (value, key, member) {
            push_json(lua, member);
            lua_setfield(lua, -2, key);
        }
        break;
    case JSON_ARRAY:
        lua_createtable(lua, (int)json_array_size(value), 0);
        /* As in Argo CD, a null leaves no hole at which ipairs() would stop. */
        SL_JSON_EACH (element, value)
            if (!json_is_null(element)) {
                push_json(lua, element);
                lua_rawseti(lua, -2, (int)++length);
            }
        break;
    case JSON_STRING:
        lua_pushlstring(lua, json_string_value(value), json_string_length(value));
        break;
    case JSON_INTEGER:
    case JSON_REAL:
        lua_pushnumber(lua, json_number_value(value));
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        lua_pushboolean(lua, json_is_true(value));
        break;
    case JSON_NULL:
        lua_pushnil(lua);
        break;
    }
}

/* Of the table on top of the stack. Nothing here calls the script's code. */
static void read_fields(lua_State *lua, json_t *fields)
{
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        bool is_flag = lua_isboolean(lua, -1);
        if (lua_type(lua, -2) != LUA_TSTRING || (!is_flag && !lua_isstring(lua, -1)))
            continue;
        /* Many members may be one long string, and each gets a copy. */
        size_t length = 0;
        const char *text = is_flag ? NULL : lua_tolstring(lua, -1, &length);
        script_spend(lua, 1 + (int64_t)(length + lua_rawlen(lua, -2)) / 4);
        json_object_set_new(fields, lua_tostring(lua, -2),
                            text ? sl_json_text(text) : json_boolean(lua_toboolean(lua, -1)));
    }
}

/* It runs under lua_pcall(), with the object to fill in as its argument. */
static int run_protected(lua_State *lua)
{
    script_sandbox *sandbox = script_sandbox_of(lua);
    json_t *fields = lua_touserdata(lua, 1);
    const char *source = sl_skip_byte_order_mark(sandbox->input.source);

    script_open_libraries(lua);
    push_json(lua, (json_t *)sandbox->input.object);
    lua_setglobal(lua, "obj");
    /* Only text: Lua does not check compiled chunks. */
    if (luaL_loadbufferx(lua, source, strlen(source), "=" CHUNK, "t") != LUA_OK)
        return lua_error(lua);
    if (sandbox->input.only_compile)
        return 0;
    lua_call(lua, 0, 1);
    if (lua_isnil(lua, -1))
        return 0;
    if (!lua_istable(lua, -1))
        return luaL_error(lua, "it must return a table, not a %s", luaL_typename(lua, -1));
    read_fields(lua, fields);
    sandbox->output.fields = fields;
    return 0;
}

static int run_in(script_sandbox *sandbox, json_t *fields)
{
    if (setjmp(sandbox->stop))
        return -E2BIG;
    lua_State *lua = script_new_state(sandbox);
    lua_pushcfunction(lua, run_protected);
    lua_pushlightuserdata(lua, fields);
    if (lua_pcall(lua, 1, 0, 0) == LUA_OK)
        return 0;

    const char *text = sl_or(lua_tostring(lua, -1), "it raised an error that is no text");
    const char *line = sl_skip_prefix(text, CHUNK ":");
    return sl_error_set(sandbox->err, -EINVAL, "%s%s", line ? "line " : "", line ? line : text);
}

int sl_script_run(sl_arena *arena, sl_script_input input, sl_script_output *ret, sl_error *err)
{
    script_sandbox sandbox = {input, .err = err};
    int r =
        strlen(input.source) > SL_SCRIPT_MAX_BYTES
            ? sl_error_set(err, -E2BIG, "it is longer than %zu KiB", SL_SCRIPT_MAX_BYTES / SL_KIB)
            : run_in(&sandbox, sl_arena_json(arena, json_object()));
    sl_arena_done(&sandbox.memory);
    *ret = sandbox.output;
    return r;
}
