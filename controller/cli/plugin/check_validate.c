/* The checks of Validate, which every kind of plugin may have. */
#include "base/json.h"
#include "base/text.h"
#include "cli/plugin/check.h"

#define UNKNOWN_KEY "sluicePluginCheck"

/* An optional call that the plugin does not serve succeeds, but shows nothing. */
verdict if_served(checker *c, const char *method, verdict v)
{
    if (!sl_driver_lacks(&c->driver, c->service.kind, method))
        return v;
    return VERDICT(c, SKIP, "it has no %s, which is optional", method);
}

verdict check_validate(checker *c)
{
    const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, c->driver.inputs.config,
                                               &c->service.refusal);
    if (reply->code < 0)
        return VERDICT(c, FAIL, "%s; answer with a list of problems, or with none", reply->error);
    if (c->service.refusal)
        return VERDICT(c, WARN, "it would hold a release: %s", c->service.refusal);
    return if_served(c, "Validate", (verdict){PASS, "it has no problem with the config"});
}

/* Any value may be an output, an argument or a Secret, which Validate sees as a placeholder. */
verdict check_pending(checker *c)
{
    json_t *config = c->driver.inputs.config, *value;
    if (json_object_size(config) == 0 || c->service.refusal)
        return (verdict){SKIP, "it takes a --config that is valid"};
    const char *key;
    json_object_foreach (config, key, value) {
        json_auto_t *changed = json_copy(config);
        sl_json_set_str(changed, key, "{{outputs.example}}");
        const char *refusal = NULL;
        const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, changed, &refusal);
        if (reply->code < 0 || refusal)
            return VERDICT(c, c->driver.instance ? WARN : FAIL, "with a placeholder for %s: %s",
                           key, sl_or(refusal, reply->error));
    }
    return if_served(c, "Validate", (verdict){PASS, "any value may be a placeholder"});
}

verdict check_unknown_key(checker *c)
{
    json_auto_t *config = json_pack("{s:b}", UNKNOWN_KEY, true);
    json_object_update(config, c->driver.inputs.config);
    const char *refusal = NULL;
    const sl_reply *reply = sl_driver_validate(&c->driver, c->service.kind, config, &refusal);
    if (reply->code < 0)
        return VERDICT(c, c->driver.instance ? WARN : FAIL, "with an unknown key: %s",
                       reply->error);
    if (!refusal || sl_equal(refusal, c->service.refusal))
        return if_served(c, "Validate", (verdict){SKIP, "Validate does not refuse one"});
    return (verdict){PASS, "it refuses one"};
}
