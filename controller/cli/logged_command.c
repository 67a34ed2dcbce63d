#include "cli/logged_command.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/command_log.h"

/* How long the API server has to name the caller: before the command, and after it. */
#define WAIT_BEFORE_MS 250
#define WAIT_AFTER_MS (3 * SL_SECOND)
#define POLL_MS 2

typedef struct job {
    sl_arena *arena;
    sl_command_run run;
    sl_sending *review; /* in flight */
    sl_logged_command logged;
    bool wrote;
} job;

static void on_reviewed(const sl_reply *reply, void *userdata)
{
    job *self = userdata;
    self->review = NULL;
    self->logged.user =
        sl_arena_strdup(self->arena, sl_json_str(reply->body, "status", "userInfo", "username"));
}

static void ask_for_user(sl_session *session, job *self)
{
    sl_request request = {SL_CREATE, .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                          .body = sl_arena_pack(self->arena, "{s:s, s:s}", "apiVersion",
                                                "authentication.k8s.io/v1", "kind",
                                                "SelfSubjectReview")};
    self->review =
        sl_cache_send(sl_session_cache(session), SL_LANE_CALLS, &request, on_reviewed, self);
}

static void wait_for_user(sl_session *session, const job *self, int64_t timeout_ms)
{
    int64_t until_ms = sl_monotonic_ms() + timeout_ms;
    while (self->review && sl_monotonic_ms() < until_ms)
        sl_session_idle(session, POLL_MS);
}

static int run_command(sl_pass *pass, void *userdata, sl_error *err)
{
    job *self = userdata;
    if (self->run.user)
        *self->run.user = self->logged.user;
    int r = self->run.fn(pass, self->run.userdata, err);
    self->wrote = pass->writes.count > 0;
    self->logged.time_ms = pass->now_ms;
    self->logged.release_started_ms = sl_release_started_ms(pass->self->json);
    return r;
}

static int add_to_log(sl_pass *pass, void *logged, sl_error *err)
{
    (void)err;
    sl_command_log_add(pass, *(sl_logged_command *)logged);
    return 0;
}

int sl_run_logged(sl_session *session, sl_ref object, sl_command_run run, sl_error *err)
{
    size_t length = strlen(sl_or(run.reason, ""));
    if (length > SL_MAX_REASON_BYTES || !sl_utf8_valid(sl_or(run.reason, ""), length))
        return sl_error_set(err, -EINVAL,
                            "nothing was done: the reason must be UTF-8 of at most %d bytes",
                            SL_MAX_REASON_BYTES);

    SL_AUTO_ARENA arena = {0};
    job self = {&arena, run, .logged = {.command = run.words, .reason = run.reason}};
    ask_for_user(session, &self);
    wait_for_user(session, &self, WAIT_BEFORE_MS);
    int r = sl_session_run(session, object, run_command, &self, err);
    if (r == 0 && self.wrote) {
        wait_for_user(session, &self, WAIT_AFTER_MS);
        /* What the command required may have ended with the command. */
        sl_session_require(session, NULL, NULL);
        sl_error why;
        int logged = sl_session_run(session, object, add_to_log, &self.logged, &why);
        /* A command can be the last thing that a deletion has waited for. */
        if (logged < 0 && logged != -ENOENT)
            sl_fail("warning: the command took effect, but is not in the history: %s", why.text);
    }
    if (self.review)
        sl_sending_cancel(self.review);
    return r;
}
