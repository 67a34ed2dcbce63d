/* news.h: what receivers are told of an Application. */
#pragma once

#include "plan/application/app.h"
#include "plan/notify/notify.h"

/* Of the status that this pass is about to write. */
sl_news app_news(app_context *app);
