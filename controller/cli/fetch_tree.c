#include "cli/fetch_tree.h"

#include "status_tree/status_tree.h"

typedef struct looking {
    const char *namespace;
    sl_version_wait *wait;
    json_t *seen;
} looking;

static int look(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    looking *self = userdata;
    json_decref(self->seen);
    self->seen = json_incref(pass->self ? sl_status_tree(pass, pass->self)
                                        : sl_overview(pass, self->namespace));
    if (self->wait)
        sl_version_wait_judge(pass, pass->self, self->wait, self->seen);
    return 0;
}

int sl_fetch_tree(sl_session *session, sl_ref object, sl_version_wait *wait, json_t **ret,
                  sl_error *err)
{
    looking self = {object.namespace, wait};
    int r = sl_session_run(session, object, look, &self, err);
    if (r == 0)
        *ret = SL_TAKE(self.seen);
    json_decref(self.seen);
    return r;
}
