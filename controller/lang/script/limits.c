/* The limits of steps, memory and CPU time. */
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "lang/script/sandbox.h"

#define STEPS_AT_ONCE 10
#define BYTES_PER_STEP 256

static int64_t cpu_ms(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SL_SECOND + used.tv_nsec / 1000000;
}

static _Noreturn void stop(script_sandbox *sandbox, size_t limit, const char *unit)
{
    sl_error_format(sandbox->err, "stopped at its limit of %zu %s", limit, unit);
    sandbox->output = (sl_script_output){.steps = SL_SCRIPT_MAX_STEPS};
    longjmp(sandbox->stop, 1);
}

static void spend(script_sandbox *sandbox, int64_t steps)
{
    sandbox->output.steps += sl_clamp(steps, 0, SL_SCRIPT_MAX_STEPS);
    if (sandbox->output.steps > SL_SCRIPT_MAX_STEPS)
        stop(sandbox, SL_SCRIPT_MAX_STEPS, "steps");
    if (sandbox->output.steps < sandbox->next_timing)
        return;
    sandbox->next_timing = sandbox->output.steps + STEPS_AT_ONCE;
    /* The monotonic clock is much cheaper to read, and is never behind. */
    if (sl_monotonic_ms() - sandbox->started_ms > SL_SCRIPT_MAX_CPU_MS &&
        cpu_ms() - sandbox->started_cpu_ms > SL_SCRIPT_MAX_CPU_MS)
        stop(sandbox, SL_SCRIPT_MAX_CPU_MS, "ms of CPU time");
}

/* For a new block, Lua passes the type of its value as old_size. */
static void *allocate(void *userdata, void *old, size_t old_size, size_t size)
{
    script_sandbox *sandbox = userdata;
    if (size == 0)
        return NULL;
    if (old && size <= old_size)
        return old;
    if (!old && old_size == LUA_TSTRING && size > SL_SCRIPT_MAX_STRING)
        stop(sandbox, SL_SCRIPT_MAX_STRING / SL_MIB, "MiB for one string");
    if (size > SL_SCRIPT_MAX_MEMORY - sandbox->allocated)
        stop(sandbox, SL_SCRIPT_MAX_MEMORY / SL_MIB, "MiB of memory");
    sandbox->allocated += size;
    spend(sandbox, 1 + (int64_t)(size / BYTES_PER_STEP));

    void *block = sl_arena_alloc(&sandbox->memory, size);
    return old ? memcpy(block, old, old_size) : block;
}

script_sandbox *script_sandbox_of(lua_State *lua)
{
    void *sandbox = NULL;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

void script_spend(lua_State *lua, int64_t steps)
{
    spend(script_sandbox_of(lua), steps);
}

static void on_instructions(lua_State *lua, lua_Debug *where)
{
    (void)where;
    script_spend(lua, STEPS_AT_ONCE);
}

lua_State *script_new_state(script_sandbox *sandbox)
{
    sandbox->started_ms = sl_monotonic_ms();
    sandbox->started_cpu_ms = cpu_ms();
    lua_State *lua = lua_newstate(allocate, sandbox);
    /* The collector would run __gc methods, in which Lua counts no instructions. */
    lua_gc(lua, LUA_GCSTOP, 0);
    lua_sethook(lua, on_instructions, LUA_MASKCOUNT, STEPS_AT_ONCE);
    return lua;
}
