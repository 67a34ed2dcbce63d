/* json_read.h: parses text into jansson's values. Call it through base/json.h. Every pass parses
 * what it reads, so this is the controller's hottest code, and jansson's own parser takes nearly
 * three times as long. jansson would also reject a whole list over one object that the API server
 * has accepted. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct sl_json_rules {
    size_t max_depth, max_values;
    /* The text is a Kubernetes object, list or watch event. Its managedFields are passed over, and
     * a NUL in a key, which jansson cannot hold, becomes '?'. */
    bool from_cluster;
} sl_json_rules;

/* Returns 0, -E2BIG past max_values, -ELOOP past max_depth, or -EINVAL. */
int sl_json_read(const char *text, size_t length, sl_json_rules rules, json_t **ret);
