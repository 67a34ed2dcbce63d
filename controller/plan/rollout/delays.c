#include "plan/rollout/delays.h"

#define DEFAULT_DRAIN_MS (30 * SL_SECOND)
#define DEFAULT_SWITCH_MS (5 * SL_SECOND)

static int64_t configured(sl_pass *pass, const char *key, int64_t fallback_ms)
{
    sl_ref config = sl_ref_in_controller_namespace(pass, &sl_kind_config_map, NULL);
    const char *text = sl_unwatchable(pass, config) ? NULL : sl_config(pass, key);
    int64_t ms = 0;
    return text && sl_duration_parse(text, &ms, NULL) == 0 && ms >= 0 ? SL_MIN(ms, 24 * SL_HOUR)
                                                                      : fallback_ms;
}

rollout_delays rollout_delays_of(const rollout_observed *seen, bool aborted)
{
    const rollout_scale_down *asked = &seen->spec.scale_down;
    rollout_delays delays = {.drain_ms =
                                 configured(seen->pass, ROLLOUT_DRAIN_DELAY_KEY, DEFAULT_DRAIN_MS)};
    int64_t usual_ms = configured(seen->pass, ROLLOUT_SCALE_DOWN_DELAY_KEY, delays.drain_ms);
    delays.scale_down_ms = asked->delay_ms < 0 ? usual_ms : asked->delay_ms;
    delays.drain_ms = SL_MIN(delays.drain_ms, delays.scale_down_ms);
    delays.abort_ms =
        asked->abort_delay_ms > 0 ? asked->abort_delay_ms : SL_MIN(usual_ms, delays.scale_down_ms);
    int64_t longest_ms = aborted ? SL_MIN(delays.drain_ms, delays.abort_ms) : delays.drain_ms;
    delays.switch_ms = configured(seen->pass, ROLLOUT_SWITCH_DELAY_KEY, DEFAULT_SWITCH_MS);
    delays.switch_ms = SL_MIN(delays.switch_ms, longest_ms);
    return delays;
}

rollout_scale_down rollout_scale_down_parse(sl_field *strategy)
{
    return (rollout_scale_down){
        sl_field_int(strategy, "scaleDownDelaySeconds", -1, 0, INT32_MAX) * SL_SECOND,
        sl_field_int(strategy, "abortScaleDownDelaySeconds", -1, 0, INT32_MAX) * SL_SECOND,
        sl_field_int(strategy, "scaleDownDelayRevisionLimit", INT32_MAX, 0, INT32_MAX),
    };
}
