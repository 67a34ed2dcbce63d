#include "plan/chart/access.h"

#include "domain/keyring.h"
#include "pass/reply.h"

int sl_chart_use_secret(sl_pass *pass, sl_repository *repository, const char *name, const char *key,
                        sl_error *err)
{
    sl_request request = {SL_GET, sl_ref_in_namespace(pass, &sl_kind_secret, name)};
    const sl_reply *secret = sl_lookup_cluster(pass, request, pass->settings->chart_interval_ms);
    int r = sl_reply_check(secret, err);
    return r < 0 ? r : sl_repository_use_secret(pass->arena, repository, secret->body, key, err);
}

int sl_chart_repository(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                        sl_repository **ret, sl_error *err)
{
    sl_project project;
    int r = sl_project_of_template(pass, policy->spec, &project, err);
    if (r == 0)
        r = sl_repository_find(pass, rule->url, rule->chart, &project, ret, err);
    if (r < 0 || !rule->pull_secret)
        return r;
    r = sl_chart_use_secret(pass, *ret, rule->pull_secret, rule->pull_key, err);
    return r < 0 && r != -EINPROGRESS ? sl_error_wrap(err, r, "pull-secret") : r;
}
