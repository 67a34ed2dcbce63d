/* routers_report.h: what following a split through all routers has found, and has left to write. */
#pragma once

#include "plan/rollout/traffic/marks.h"

typedef struct rollout_routers_report {
    bool pending;         /* some router is not known to have the split */
    bool drifted;         /* some object is known not to have it */
    bool has_way_back;    /* every router's traffic can be brought home without its plugin */
    bool leaving;         /* objects that are no longer named have yet to be handed back */
    bool pins;            /* a router names pods by their hash */
    bool needs_endpoints; /* a router's proxy does, behind every Service */
    const char *fault;    /* what a person has to mend; it holds the release */
    const char *message;  /* why it is pending, or NULL */
    const char *remark;   /* of a router that has the split */
    json_t *record;       /* what SL_ROUTING_ANNOTATION is to hold; see routers.h */
    rollout_route_writes writes;
} rollout_routers_report;
