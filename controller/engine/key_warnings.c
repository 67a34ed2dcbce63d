#include "engine/key_warnings.h"

#include <string.h>

#include "base/json.h"
#include "domain/keyring.h"
#include "domain/signing.h"
#include "kube/cache.h"
#include "kube/events.h"

void sl_key_warnings_notice(sl_key_warnings *warnings, const sl_entry *secret)
{
    if (!secret->text || !strstr(secret->text, SL_SECRET_TYPE_LABEL))
        return;
    if (!warnings->waiting)
        warnings->waiting = json_object();
    json_object_set_new(warnings->waiting, secret->name, json_true());
}

static void warn_of(const json_t *secret, sl_client *client)
{
    SL_AUTO_ARENA arena = {0};
    const char *field;
    json_t *value;
    json_object_foreach (sl_json_at(secret, "data"), field, value) {
        sl_error why;
        if (sl_is_signing_field(field) && sl_signing_secret_check(&arena, secret, field, &why) < 0)
            sl_event_send(client, secret,
                          &(sl_event){SL_WARNING, "InvalidSigningKey",
                                      sl_arena_format(&arena, "%s: %s", field, why.text)});
    }
}

void sl_key_warnings_send(sl_key_warnings *warnings, const sl_table *secrets, sl_client *client)
{
    json_auto_t *names = SL_TAKE(warnings->waiting);
    const char *name;
    json_t *value;
    json_object_foreach (names, name, value) {
        json_auto_t *secret = sl_cached_object(secrets, name);
        if (sl_is_repository_secret(secret))
            warn_of(secret, client);
    }
}

void sl_key_warnings_done(sl_key_warnings *warnings)
{
    json_decref(SL_TAKE(warnings->waiting));
}
