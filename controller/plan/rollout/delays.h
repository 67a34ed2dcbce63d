/* delays.h: how long a Rollout that directs traffic gives proxies to follow it. */
#pragma once

#include "plan/rollout/observed.h"

#define ROLLOUT_DRAIN_DELAY_KEY "trafficDrainDelay"
#define ROLLOUT_SCALE_DOWN_DELAY_KEY "scaleDownDelay"
#define ROLLOUT_SWITCH_DELAY_KEY "trafficSwitchDelay"

typedef struct rollout_delays {
    int64_t scale_down_ms; /* until the pods of a former stable revision go */
    int64_t abort_ms;      /* until those of an aborted one go */
    int64_t drain_ms;      /* until any other pod goes that has lost its traffic */
    int64_t switch_ms;     /* between two changes that proxies must see in order */
} rollout_delays;

/* From the spec and the controller's ConfigMap. */
rollout_delays rollout_delays_of(const rollout_observed *seen, bool aborted);

/* Reads scaleDownDelaySeconds, scaleDownDelayRevisionLimit and abortScaleDownDelaySeconds. */
rollout_scale_down rollout_scale_down_parse(sl_field *strategy);
