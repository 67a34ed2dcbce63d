#include "people.h"

#include "api/meta.h"
#include "base/text.h"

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

static void load(world *w, sl_table *table)
{
    sl_objects objects = sim_api_list(&w->api, &w->arena, table->scope);
    SL_EACH (object, objects)
        sl_table_put(table, object->json);
    sl_table_set_state(table, SL_TABLE_READY, NULL);
}

bool sim_command(world *w, const sl_kind *kind, const char *name, sl_command_fn *apply_command,
                 sl_command command)
{
    static const char *const verbs[] = {
        [SL_COMMAND_PROMOTE] = "promote", [SL_COMMAND_PAUSE] = "pause",
        [SL_COMMAND_ABORT] = "abort",     [SL_COMMAND_RETRY] = "retry",
        [SL_COMMAND_UNDO] = "undo",       [SL_COMMAND_RESTART] = "restart",
        [SL_COMMAND_SYNC] = "sync"};
    SL_CLEANUP(sl_store_done) sl_store store = {0};
    SL_CLEANUP(sl_memo_done) sl_memo memo = {0};
    sl_pass pass = {0};
    sl_error err = {"not found"};
    int r = -ENOENT;
    do {
        SL_EACH (table, pass.tables)
            load(w, *table);
        sl_pass_done(&pass);
        pass = (sl_pass){.arena = &w->arena,
                         .settings = &w->settings,
                         .now_ms = w->now_ms,
                         .slots = &memo,
                         .store = &store};
        pass.self = sl_get(&pass, sim_ref(kind, name));
        if (pass.self)
            r = apply_command(&pass, &command, &err);
    } while (pass.missing);

    sim_trace(w, "a person runs `%s%s %s`: %s", verbs[command.verb], command.full ? " --full" : "",
              name, r < 0 ? err.text : "accepted");
    for (size_t i = 0; r == 0 && i < pass.writes.count; i++) {
        act(w, pass.writes.items[i]);
        sl_pass_wrote(&pass, i, sim_api_get(&w->api, pass.writes.items[i].ref));
    }
    if (r == 0 && (command.verb == SL_COMMAND_ABORT || command.verb == SL_COMMAND_PROMOTE))
        sim_note(w, command.verb == SL_COMMAND_ABORT ? SIM_ABORT : SIM_PROMOTE);
    sl_pass_done(&pass);
    return r == 0;
}
