#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/script.h"
#include "support/check.h"

#define NOON_MS INT64_C(1767614400000) /* 2026-01-05T12:00:00Z */
#define GIVES(expression) "return {value = " expression "}"
#define STEPS "stopped at its limit of 2000000 steps"
#define MEMORY "stopped at its limit of 32 MiB of memory"
#define SOME_LIMIT "stopped at its limit of"
#define SPARSE "local t = {1, 2, 3, 4} for i = 26, 0, -1 do t[5 * 2^i] = 1 end "

static const struct row {
    const char *name, *source, *value, *error;
} rows[] = {
    {"reads the object", GIVES("obj.spec.name .. obj.spec.size"), "cart3"},
    {"a whole quotient has no fraction", GIVES("'' .. obj.spec.size * 4 / 2"), "6"},
    {"a null leaves no hole", GIVES("table.concat(obj.list, ',')"), "1,2.5"},
    {"has goto", "for i = 1, 2 do goto on ::on:: end " GIVES("'ok'"), "ok"},
    {"has the functions of 5.1", GIVES("table.getn({1, 2}) + math.mod(7, 4) + unpack({1})"), "6"},
    {"takes a BOM and CRLF", "\xEF\xBB\xBF-- a\r\nreturn {value = 'ok'}\r\n", "ok"},
    {"prints nothing", "print('x') " GIVES("'ok'"), "ok"},
    {"sorts", "local t = {2, 3, 1} table.sort(t) " GIVES("table.concat(t)"), "123"},
    {"sorts by a function",
     "local t = {2, 3, 1} table.sort(t, function(a, b) return a > b end) " GIVES("table.concat(t)"),
     "321"},
    {"inserts and removes",
     "local t = {1} table.insert(t, 3) table.insert(t, 2, 2) table.remove(t, 1) " GIVES(
         "table.remove(t) .. #t"),
     "31"},
    {"pairs goes by key",
     "local s = '' for k in pairs({z = 1, b = 1, ab = 1, a = 1, 7, 8}) do s = s .. k end " GIVES(
         "s"),
     "12aabbz"},
    {"and so does next",
     "local s = '' for k in next, {z = 1, b = 1, 7} do s = s .. k end " GIVES("s"), "1bz"},
    {"pairs passes over what was removed",
     "local t, s = {a = 1, b = 1, c = 1}, '' for k in pairs(t) do t.b = nil s = s .. k end " GIVES(
         "s"),
     "ac"},
    {"the time is the given one", GIVES("require('os').date('!%Y-%m-%d %H')"), "2026-01-05 12"},
    {"a date becomes seconds",
     GIVES("os.time() - os.time({year = '2026', month = 1, day = 5, hour = 11})"), "3600"},
    {"and back", GIVES("os.date('*t', 86400).day"), "2"},
    {"pcall catches the script's own errors", GIVES("select(2, pcall(error, 'own'))"), "own"},
    {"bad text is repaired", GIVES("'a\\255'"), "a?"},

    {"a syntax error names its line", "\nif then", .error = "line 2: "},
    {"so does an error at run time", "\n\nreturn obj.status.phase",
     .error = "line 3: attempt to index"},
    {"an error that is a table", "error({})", .error = "no text"},
    {"a result that is no table", "return 'Healthy'", .error = "must return a table, not a string"},
    {"a compiled chunk", "\033Lua", .error = "binary chunk"},
    {"no files, programs, loaders or chance",
     GIVES("tostring(io or dofile or loadfile or load or loadstring or package or debug or "
           "coroutine or collectgarbage or os.execute or os.getenv or os.remove or os.exit or "
           "os.clock or string.dump or ('').dump or math.random)"),
     "nil"},
    {"no other modules", "require('io')", .error = "no module 'io'"},

    {"a loop", "while true do end", .error = STEPS},
    {"a loop in pcall", "while true do pcall(function() while true do end end) end",
     .error = STEPS},
    {"a limit that pcall would turn into a result",
     "pcall(function() while true do end end) return {}", .error = STEPS},
    {"a loop in an error handler", "xpcall(error, function() while true do end end) return {}",
     .error = STEPS},
    {"a loop in a finalizer is never run",
     "for i = 1, 50000 do setmetatable({}, {__gc = function() while true do end end}) end " GIVES(
         "'ok'"),
     "ok"},
    {"endless recursion", "local function f() return 1 + f() end f()", .error = SOME_LIMIT},
    {"endless recursion through C", "local function f() return ('a'):gsub('a', f) end f()",
     .error = "C stack overflow"},
    {"many strings", "local s = ('x'):rep(1e6) while true do local t = s .. 'y' end",
     .error = MEMORY},
    {"memory that pcall would catch", "pcall(string.rep, ('x'):rep(1e3), 1e6) return {}",
     .error = MEMORY},
    {"a string that doubles", "local s = 'x' while true do s = s .. s end",
     .error = "2 MiB for one string"},
    {"nothing, repeated", "string.rep('', 2e9)", .error = STEPS},
    {"a pattern that backtracks", "('a'):rep(50):find(('a*'):rep(40) .. 'b')", .error = STEPS},
    {"in match", "string.match(('a'):rep(1e5), '.-.-b')", .error = STEPS},
    {"in gmatch", "for _ in string.gmatch(('a'):rep(1e5), 'a*b') do end", .error = STEPS},
    {"in gsub", "string.gsub(('('):rep(1e6), '%b()', '')", .error = STEPS},
    {"a pattern with too many choices", "string.find('', ('a?'):rep(1000))",
     .error = "too complex"},
    {"moving a sparse list", SPARSE "table.insert(t, 1, 1)", .error = STEPS},
    {"a length that lies", "table.remove(setmetatable({}, {__len = function() return 2e9 end}), 1)",
     .error = "__len"},
    {"sorting long strings",
     "local s, t = ('\\0'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end table.sort(t)",
     .error = "500 ms of CPU time"},
    {"comparing long strings", "local s = ('\\0'):rep(1e6) while not (s < s) do end",
     .error = "500 ms of CPU time"},
    {"a result of many long strings",
     "local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t['k' .. i] = s end return t",
     .error = STEPS},
};

static int run(sl_arena *arena, const char *source, sl_script_output *ret, sl_error *err)
{
    json_t *object =
        sl_arena_json(arena, yaml("{spec: {name: cart, size: 3}, list: [1, null, 2.5]}"));
    return sl_script_run(arena, (sl_script_input){source, object, NOON_MS}, ret, err);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_script_output output;
    sl_error err = {""};
    int r = run(&arena, row->source, &output, &err);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_string_equal(sl_or(sl_json_str(output.fields, "value"), err.text),
                        sl_or(row->value, err.text));
    assert_int_equal(r < 0, row->error != NULL);
}

static void only_the_present_time_counts_as_reading_the_clock(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    sl_script_output output;
    assert_int_equal(run(&arena, "os.date('%Y', 0)", &output, NULL), 0);
    assert_false(output.read_clock);
    assert_null(output.fields);
    assert_int_equal(run(&arena, "os.time()", &output, NULL), 0);
    assert_true(output.read_clock);
}

static void a_long_script_is_refused(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    char *source = SL_NEW(&arena, char, SL_SCRIPT_MAX_BYTES + 2);
    memset(source, ' ', SL_SCRIPT_MAX_BYTES + 1);
    sl_script_output output;
    assert_int_equal(run(&arena, source, &output, NULL), -E2BIG);
}

/* Every pair of these pieces, after `first`, is tried on some texts with all four functions. */
static const char searches[] =
    "local pieces = {'', 'a', '.', 'a*', 'a+', '.-', 'b?', '%a+', '%D', '%s*', '%.', '[a-c]+',"
    "  '[^%s]*', '[]a]', '[a-]', '[%d%-]+', '(a*)', '(.)', '()', '((%w)%w)', '%b()', '%f[%w]',"
    "  '%f[%W]', '(.)%1', '$', '%z', '^'}\n"
    "local out = {}\n"
    "local function add(...)\n"
    "  for i = 1, select('#', ...) do out[#out + 1] = tostring((select(i, ...))) end\n"
    "end\n"
    "for _, second in ipairs(pieces) do\n"
    "  local p = first .. second\n"
    "  for _, s in ipairs({'', 'aab', 'a (b(c)) 1-2.]', 'ab\\0a^$ '}) do\n"
    "    add(p, s:find(p)) add(s:find(p, -2)) add(s:find(p, 5)) add(s:find(p, 2, true))\n"
    "    add(s:match(p)) add(s:gsub(p, '<%0%1%%>')) add(s:gsub(p, {a = 1}, 2))\n"
    "    add(s:gsub(p, function(c) return c ~= 'a' and '_' end))\n"
    "    for a, b in s:gmatch(p) do add(a, b) end\n"
    "  end\n"
    "end\n"
    "return {value = string.format('%q', table.concat(out, '|')), next = pieces[index + 1]}";

static void patterns_match_as_in_lua_itself(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    int index = 1;
    for (const char *first = ""; first; index++) {
        const char *source = sl_arena_format(&arena, "local first, index = [=[%s]=], %d\n%s", first,
                                             index, searches);
        sl_script_output output;
        sl_error err = {""};
        run(&arena, source, &output, &err);
        assert_string_equal(err.text, "");

        lua_State *lua = luaL_newstate();
        luaL_openlibs(lua);
        assert_false(luaL_dostring(lua, source));
        lua_getfield(lua, -1, "value");
        assert_string_equal(sl_json_str(output.fields, "value"), lua_tostring(lua, -1));
        lua_close(lua);
        first = sl_json_str(output.fields, "next");
    }
    assert_int_equal(index, 28);
}

static void malformed_patterns_are_errors(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    const char *patterns[] = {"%",   "[",  "[^",  "[]", "[a%",  "(", ".)",
                              "%b(", "%f", "%fa", "%1", "(%1)", "%0"};
    for (size_t i = 0; i < SL_COUNT(patterns); i++) {
        sl_script_output output;
        const char *source = sl_arena_format(&arena, "string.match('a', '%s')", patterns[i]);
        assert_int_equal(run(&arena, source, &output, NULL), -EINVAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_present_time_counts_as_reading_the_clock),
        cmocka_unit_test(a_long_script_is_refused),
        cmocka_unit_test(patterns_match_as_in_lua_itself),
        cmocka_unit_test(malformed_patterns_are_errors),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
