/* receivers.h: who is told of a release's phases, as the controller's ConfigMap lists them. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

typedef struct appset_receiver {
    const char *name, *url;
    bool slack;
    sl_strings phases; /* empty for all */
    json_t *headers;
} appset_receiver;

typedef SL_LIST(appset_receiver) appset_receivers;

/* With the values of the Secrets that they name. */
int appset_receivers_read(sl_pass *pass, appset_receivers *ret, sl_error *err);
