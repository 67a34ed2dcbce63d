/* receivers.h: who is told of releases, as the controller's ConfigMap lists them. */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

#define SL_NOTIFICATIONS_KEY "notifications"
/* The phase of the notice that a release waits for a person. A receiver must ask for it. */
#define SL_PHASE_WAITING "Waiting"

typedef struct sl_receiver {
    const char *name;
    sl_strings kinds;      /* never empty */
    sl_strings namespaces; /* globs; empty for all */
    json_t *selector;      /* NULL for all */
    sl_strings phases;     /* empty for all but SL_PHASE_WAITING */
    bool slack;
    sl_field *field;
    /* Until sl_receivers_read() has read the Secrets, what they hold is "". */
    const char *url;
    json_t *headers;
} sl_receiver;

typedef SL_LIST(sl_receiver) sl_receivers;

/* Of the ConfigMap's key. It needs no cluster, and sets *ret only on success. */
int sl_receivers_parse(sl_arena *arena, const char *text, sl_receivers *ret, sl_error *err);

/* Those that choose self, with the values of their Secrets. If only a Secret is amiss, *ret is set
 * all the same. Fails with -EAGAIN while Secrets are loading. */
int sl_receivers_read(sl_pass *pass, sl_receivers *ret, sl_error *err);

bool sl_receiver_wants(const sl_receiver *to, const char *phase);
bool sl_receivers_want(sl_receivers all, const char *phase);
