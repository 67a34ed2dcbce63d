#include "people.h"

#include "api/meta.h"
#include "base/text.h"
#include "status_tree/status_tree.h"

static void act(world *w, sl_request request)
{
    sl_reply reply = sim_api_serve(&w->api, &request, 0);
    if (reply.code < 0 && reply.code != -ENOENT)
        sim_fail(w, "a person's write to %s failed: %s", sl_ref_text(&w->arena, request.ref),
                 reply.error);
}

void sim_create(world *w, const sl_kind *kind, json_t *object)
{
    sl_json_set_str(object, "apiVersion", kind->api_version);
    sl_json_set_str(object, "kind", kind->name);
    act(w, (sl_request){SL_CREATE, sim_ref(kind, sl_name(object)), .body = object});
}

void sim_edit(world *w, const sl_kind *kind, const char *name, json_t *patch)
{
    sim_note(w, SIM_EDIT);
    act(w, (sl_request){SL_MERGE, sim_ref(kind, name), .body = patch});
}

void sim_delete(world *w, const sl_kind *kind, const char *name)
{
    act(w, (sl_request){SL_DELETE, sim_ref(kind, name)});
}

void sim_delete_any(world *w, sl_objects objects)
{
    if (objects.count > 0)
        act(w, (sl_request){SL_DELETE, objects.items[sim_pick(w, (int64_t)objects.count)].ref});
}

/* What the command line keeps while it runs. */
typedef struct session {
    sl_store store;
    sl_memo memo;
    sl_pass pass;
} session;

static void session_done(session *self)
{
    sl_pass_done(&self->pass);
    sl_memo_done(&self->memo);
    sl_store_done(&self->store);
}

/* Begins a pass, once all that the last one read is loaded. Returns whether the object exists. */
static bool begin_pass(world *w, session *self, sl_ref ref)
{
    SL_EACH (table, self->pass.tables)
        sim_api_load(&w->api, *table);
    sl_pass_done(&self->pass);
    self->pass = (sl_pass){.arena = &w->arena,
                           .settings = &w->settings,
                           .now_ms = w->now_ms,
                           .memo = &self->memo,
                           .store = &self->store};
    self->pass.self = sl_get(&self->pass, ref);
    return self->pass.self;
}

json_t *sim_status_tree(world *w, sl_ref ref)
{
    SL_CLEANUP(session_done) session cli = {0};
    json_t *tree;
    do
        tree = begin_pass(w, &cli, ref) ? sl_status_tree(&cli.pass, cli.pass.self) : NULL;
    while (cli.pass.missing);
    return tree;
}

bool sim_command(world *w, const sl_kind *kind, const char *name, sl_command_fn *apply_command,
                 sl_command command)
{
    static const char *const verbs[] = {
        [SL_COMMAND_PROMOTE] = "promote", [SL_COMMAND_PAUSE] = "pause",
        [SL_COMMAND_ABORT] = "abort",     [SL_COMMAND_RETRY] = "retry",
        [SL_COMMAND_UNDO] = "undo",       [SL_COMMAND_RESTART] = "restart",
        [SL_COMMAND_SYNC] = "sync",       [SL_COMMAND_ROLLBACK] = "rollback"};
    SL_CLEANUP(session_done) session cli = {0};
    sl_pass *pass = &cli.pass;
    sl_error err = {"not found"};
    int r;
    do
        r = begin_pass(w, &cli, sim_ref(kind, name)) ? apply_command(pass, &command, &err)
                                                     : -ENOENT;
    while (pass->missing);

    sim_trace(w, "a person runs `%s%s%s%s %s`: %s", verbs[command.verb],
              command.full ? " --full" : "", command.to ? " --to " : "", sl_or(command.to, ""),
              name, r < 0 ? err.text : "accepted");
    for (size_t i = 0; r == 0 && i < pass->writes.count; i++) {
        act(w, pass->writes.items[i]);
        sl_pass_wrote(pass, i, sim_api_get(&w->api, pass->writes.items[i].ref));
    }
    if (r == 0 && (command.verb == SL_COMMAND_ABORT || command.verb == SL_COMMAND_PROMOTE))
        sim_note(w, command.verb == SL_COMMAND_ABORT ? SIM_ABORT : SIM_PROMOTE);
    if (r == 0 && command.verb == SL_COMMAND_ROLLBACK)
        sim_note(w, SIM_ROLLBACK);
    return r == 0;
}
