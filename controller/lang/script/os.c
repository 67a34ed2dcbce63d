/* os.time() and os.date(), in UTC and at the time that the script was given. */
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "lang/script/sandbox.h"

#define MAX_SECONDS 1e12

static time_t now(lua_State *lua)
{
    script_sandbox *sandbox = script_sandbox_of(lua);
    sandbox->output.read_clock = true;
    return (time_t)(sandbox->input.now_ms / SL_SECOND);
}

/* A member of the table that is the first argument. A negative fallback makes it required. */
static int date_part(lua_State *lua, const char *name, int fallback)
{
    int is_number = 0;
    lua_getfield(lua, 1, name);
    lua_Number number = lua_tonumberx(lua, -1, &is_number);
    if (is_number ? !(number > -1e9 && number < 1e9) : fallback < 0)
        return luaL_error(lua, "the date has no valid '%s'", name);
    return is_number ? (int)number : fallback;
}

static int os_time(lua_State *lua)
{
    if (lua_isnoneornil(lua, 1)) {
        lua_pushnumber(lua, (lua_Number)now(lua));
        return 1;
    }
    luaL_checktype(lua, 1, LUA_TTABLE);
    struct tm date = {0};
    date.tm_year = date_part(lua, "year", -1) - 1900;
    date.tm_mon = date_part(lua, "month", -1) - 1;
    date.tm_mday = date_part(lua, "day", -1);
    date.tm_hour = date_part(lua, "hour", 12);
    date.tm_min = date_part(lua, "min", 0);
    date.tm_sec = date_part(lua, "sec", 0);
    lua_pushnumber(lua, (lua_Number)timegm(&date));
    return 1;
}

static void push_date(lua_State *lua, const struct tm *date)
{
    const struct {
        const char *name;
        int value;
    } parts[] = {
        {"year", date->tm_year + 1900}, {"month", date->tm_mon + 1}, {"day", date->tm_mday},
        {"hour", date->tm_hour},        {"min", date->tm_min},       {"sec", date->tm_sec},
        {"wday", date->tm_wday + 1},    {"yday", date->tm_yday + 1},
    };
    lua_newtable(lua);
    for (size_t i = 0; i < SL_COUNT(parts); i++) {
        lua_pushinteger(lua, parts[i].value);
        lua_setfield(lua, -2, parts[i].name);
    }
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "isdst");
}

static int os_date(lua_State *lua)
{
    const char *format = luaL_optstring(lua, 1, "%c");
    lua_Number given = luaL_optnumber(lua, 2, 0);
    luaL_argcheck(lua, given > -MAX_SECONDS && given < MAX_SECONDS, 2, "it is out of range");
    time_t seconds = lua_isnoneornil(lua, 2) ? now(lua) : (time_t)given;
    struct tm date;
    gmtime_r(&seconds, &date);

    char text[256];
    format += format[0] == '!';
    if (strcmp(format, "*t") == 0)
        push_date(lua, &date);
    else
        lua_pushlstring(lua, text, strftime(text, sizeof text, format, &date));
    return 1;
}

const luaL_Reg script_os_functions[] = {{"date", os_date}, {"time", os_time}, {0}};
