/* sandbox.h: what the files of the Lua sandbox share. */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <setjmp.h>

#include "lang/script.h"

typedef struct script_sandbox {
    sl_script_input input;
    sl_script_output output;
    sl_error *err;

    sl_arena memory; /* all of the Lua state */
    size_t allocated;
    int64_t next_timing; /* the step at which the CPU time is checked next */
    int64_t started_ms, started_cpu_ms;
    /* A limit jumps here, past Lua and so past pcall(). The state is then dropped with its memory,
     * so no function of the sandbox may hold anything else. */
    jmp_buf stop;
} script_sandbox;

/* ---- limits.c */

/* A state with no libraries, that lives in the sandbox's memory. Call setjmp() first. */
lua_State *script_new_state(script_sandbox *sandbox);
script_sandbox *script_sandbox_of(lua_State *lua);
/* Counts work that is done outside Lua's instructions. It does not return past a limit. */
void script_spend(lua_State *lua, int64_t steps);

/* ---- library.c: sets the globals that a script may use. */
void script_open_libraries(lua_State *lua);

/* ---- These replace functions of Lua's own libraries. */
extern const luaL_Reg script_search_functions[]; /* search.c: of `string` */
extern const luaL_Reg script_order_functions[];  /* order.c: pairs() and next() */
extern const luaL_Reg script_os_functions[];     /* os.c: all of `os` */
