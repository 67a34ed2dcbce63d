/* choose.h: which version comes next, and why no newer one does. */
#pragma once

#include "domain/repository.h"
#include "plan/chart/policy.h"

typedef struct sl_chart_choice {
    const char *version, *digest; /* to move to; NULL to stay */
    const char *newest;           /* that the rule allows, whatever its age; or NULL */
    json_t *first_seen;  /* {VERSION: {at, digest}}, of those that are ageing, and the chosen */
    json_t *passed_over; /* [{version, reason, more}]: the newest for each reason */
} sl_chart_choice;

/* Looks up the repository's versions and chooses one. `record` is from sl_chart_observe(). Fails
 * with -EINPROGRESS until the lookups are answered. */
int sl_chart_choose(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                    const sl_repository *repository, const json_t *record, sl_chart_choice *ret,
                    sl_error *err);
