#include "plan/rollout/strategy/strategy.h"

#include "base/json.h"

static const rollout_strategy *const strategies[] = {&rollout_canary};

static const rollout_strategy *named_in(const json_t *strategy)
{
    for (size_t i = 0; i < SL_COUNT(strategies); i++)
        if (sl_json_at(strategy, strategies[i]->key))
            return strategies[i];
    return strategies[0];
}

const rollout_strategy *rollout_strategy_of(const json_t *rollout)
{
    return named_in(sl_json_at(rollout, "spec", "strategy"));
}

void rollout_strategy_parse(sl_field *strategy, rollout_spec *spec)
{
    spec->strategy = named_in(strategy->value);
    sl_field_only(strategy, SL_STRINGS(spec->strategy->key));
    sl_field *member = sl_field_at(strategy, spec->strategy->key);
    if (!member->value)
        sl_field_fail(member, "is required");
    spec->strategy->parse(member, spec);
}
