#include "lang/variables.h"

#include <string.h>

#include "base/buf.h"
#include "base/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char *look_up(const sl_variable *variable, const char *name, size_t length)
{
    for (; variable->name; variable++)
        if (strlen(variable->name) == length && memcmp(variable->name, name, length) == 0)
            return sl_or(variable->value, "");
    return NULL;
}

const char *sl_variables_expand(sl_arena *arena, const char *text, const sl_variable *variables)
{
    sl_buf out = {0};
    for (const char *at = text; *at;) {
        bool braced = at[0] == '$' && at[1] == '{';
        const char *name = at + 1 + braced;
        size_t length = *at == '$' ? strspn(name, NAME_LETTERS) : 0;
        const char *value =
            length && (!braced || name[length] == '}') ? look_up(variables, name, length) : NULL;
        if (value) {
            sl_buf_puts(&out, value);
            at = name + length + braced;
        } else {
            sl_buf_putc(&out, *at);
            at += sl_skip_prefix(at, "$$") ? 2 : 1;
        }
    }
    return sl_arena_own(arena, sl_buf_take(&out));
}
