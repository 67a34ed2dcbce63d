#include "plan/rollout/strategy/strategy.h"

#include "base/json.h"

static const rollout_strategy *const strategies[] = {&rollout_canary, &rollout_blue_green};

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
    sl_field_only(strategy, SL_STRINGS("canary", "blueGreen"));
    if (sl_field_at(strategy, "canary")->value && sl_field_at(strategy, "blueGreen")->value)
        sl_field_fail(strategy, "has both canary and blueGreen");
    sl_field *member = sl_field_at(strategy, spec->strategy->key);
    if (!member->value)
        sl_field_fail(strategy, "needs canary or blueGreen");
    spec->strategy->parse(member, spec);
}

void rollout_strategy_write_status(const rollout_strategy *strategy, json_t *stored,
                                   const rollout_status *status)
{
    for (size_t i = 0; i < SL_COUNT(strategies); i++)
        if (strategies[i] != strategy && sl_json_at(stored, strategies[i]->key))
            strategies[i]->write_status(stored, &(rollout_status){0});
    strategy->write_status(stored, status);
}
