/* log.h: one line for each message, on standard error, from any thread. Planners do not log: they
 * record events, which are logged for them. */
#pragma once

#include <stdbool.h>

#include "base/macro.h"

typedef enum sl_log_level {
    SL_LOG_DEBUG,
    SL_LOG_INFO,
    SL_LOG_WARN,
    SL_LOG_ERROR,
} sl_log_level;

/* Call it before starting threads. The default is SL_LOG_INFO, as text. */
void sl_log_configure(sl_log_level least, bool as_json);
/* "debug", "info", "warn" or "error". */
bool sl_log_level_parse(const char *name, sl_log_level *ret);

/* subject is what the message is about, such as "rollout shop/cart" or "plugin acme/check"; it may
 * be NULL. The line goes through sl_printable(), so a message cannot forge another line. */
void sl_log(sl_log_level level, const char *subject, const char *format, ...) SL_PRINTF(3, 4);
