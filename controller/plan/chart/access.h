/* access.h: repositories with the Secrets that an object's annotations name. Both functions fail
 * with -EINPROGRESS until the Secret has been read. */
#pragma once

#include "domain/repository.h"
#include "plan/chart/policy.h"

int sl_chart_repository(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                        sl_repository **ret, sl_error *err);

/* sl_repository_use_secret() with a Secret beside the object. */
int sl_chart_use_secret(sl_pass *pass, sl_repository *repository, const char *name, const char *key,
                        sl_error *err);
