/* order.h: carries a person's order to an object, for the commands and for the dashboard. */
#pragma once

#include "cli/session.h"
#include "model/order.h"

/* The name must be that of one of the commands. */
sl_order_verb sl_order_verb_named(const char *name);

int sl_order_give(sl_session *session, sl_ref object, sl_order order, sl_error *err);
