#include "pass/command.h"

#include "base/text.h"

int sl_promotion_check(const sl_promotion *named, const sl_promotion *due, sl_error *err)
{
    bool same_place =
        named->resume == due->resume && named->wave == due->wave && named->step == due->step;
    if (!same_place)
        return sl_error_set(err, -EBUSY, "nothing was promoted: %s", due->where);
    if (named->release && !sl_equal(named->release, due->release))
        return sl_error_set(err, -EBUSY, "nothing was promoted: another release has begun since");
    return 0;
}

const char *sl_command_for_self(sl_pass *pass, const char *verb)
{
    sl_ref self = pass->self->ref;
    const char *kind = sl_lower(sl_arena_strdup(pass->arena, self.kind->name));
    return sl_sprintf(pass, "sluice %s %s/%s -n %s", verb, kind, self.name, self.namespace);
}
