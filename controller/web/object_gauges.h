/* object_gauges.h: the metrics that describe objects. They are read from the cache at each scrape,
 * so an object's series go when it does. */
#pragma once

#include "base/buf.h"
#include "engine/engine.h"

/* What the last scrape made of each object, so that only those that changed are parsed again. */
typedef struct sl_object_gauges {
    sl_map by_uid;
} sl_object_gauges;

void sl_object_gauges_write(sl_object_gauges *gauges, const sl_engine *engine, sl_buf *out);
void sl_object_gauges_done(sl_object_gauges *gauges);
