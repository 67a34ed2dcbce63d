#include "plan/chart/access.h"

#include "base/alloc.h"
#include "model/cluster.h"
#include "model/meta.h"
#include "model/repository.h"
#include "plan/chart/choose.h"

int sl_chart_use_secret(sl_pass *pass, json_t *repository, const char *name, const char *key,
                        sl_error *err)
{
    sl_request request = {SL_GET, sl_beside(pass, &sl_kind_secret, name)};
    const sl_reply *secret = sl_lookup_cluster(pass, request, pass->settings->chart_interval_ms);
    int r = sl_chart_reply_check(secret, err);
    if (r < 0)
        return r;
    /* Else whoever may annotate an object could have it sent to a server of their choosing. */
    const char *type = sl_label(secret->body, SL_SECRET_TYPE_LABEL);
    if (type)
        return sl_error_set(err, -EPERM,
                            "Secret %s is a %s Secret, which serves only its own address and "
                            "project; name one without the label " SL_SECRET_TYPE_LABEL,
                            name, type);
    if (!key)
        return sl_repository_use_secret(repository, secret->body, err);

    SL_AUTO_FREE char *pair = sl_secret_value(secret->body, key);
    if (!sl_repository_use_login(repository, pair))
        return sl_error_set(err, -EINVAL, "Secret %s: key %s must hold USER:PASSWORD", name, key);
    return 0;
}

int sl_chart_repository(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                        json_t **ret, sl_error *err)
{
    int r = sl_repository_find(pass, rule->url, rule->chart, policy->project, ret, err);
    if (r < 0 || !rule->pull_secret)
        return r;
    r = sl_chart_use_secret(pass, *ret, rule->pull_secret, rule->pull_key, err);
    return r < 0 && r != -EINPROGRESS ? sl_error_wrap(err, r, "pull-secret") : r;
}
