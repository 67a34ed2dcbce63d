/* Usage: sim_relay [KUBECONFIG]
 *
 * Answers each request on standard input, as api/script.h writes them, with a line
 * {error?, message?, body?}. The answers come from that cluster through the controller's own
 * client, or else from the simulated API server. There, a list with the query `watch` gives
 * {events: [{type, object}]}: all that has happened since its resourceVersion. */
#include <string.h>

#include "api/script.h"
#include "api/server.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "kube/client.h"

static void print_reply(const sl_reply *reply, void *answered)
{
    json_auto_t *line =
        json_pack("{s:s*, s:s*, s:O*}", "error", reply->code ? strerrorname_np(-reply->code) : NULL,
                  "message", reply->error, "body", reply->body);
    SL_AUTO_FREE char *text = sl_json_dump(line);
    puts(text);
    fflush(stdout);
    *(bool *)answered = true;
}

static sl_reply simulate(sim_api *api, const sl_request *request)
{
    if (!sl_json_at(request->query, "watch"))
        return sim_api_serve(api, request, 0);

    json_t *events = json_array();
    uint64_t version = strtoull(sl_json_str(request->query, "resourceVersion"), NULL, 10);
    for (const sim_change *change; (change = sim_api_next_change(api, request->ref, &version));
         version++)
        json_array_append_new(events, json_pack("{s:s, s:O}", "type", sim_change_type(change),
                                                "object", sim_change_object(change)));
    return (sl_reply){.body = sl_arena_pack(api->arena, "{s:o}", "events", events)};
}

/* With no client, it simulates. */
static int relay(sl_arena *arena, sl_client *client, sl_error *err)
{
    int64_t now_ms = sl_now_ms();
    SL_CLEANUP(sim_api_done) sim_api api = {arena, &now_ms};
    SL_AUTO_FREE char *text = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&text, &room, stdin)) > 0;) {
        json_auto_t *line = NULL;
        sl_request request = {0};
        int r = sl_json_parse(text, (size_t)length, &line, err);
        if (r == 0)
            r = sim_script_read(line, &request, err);
        if (r < 0)
            return r;

        bool answered = false;
        if (client) {
            sl_client_send(client, SL_LANE_WRITES, &request, print_reply, &answered);
        } else {
            sl_reply reply = simulate(&api, &request);
            print_reply(&reply, &answered);
        }
        while (!answered)
            uv_run(uv_default_loop(), UV_RUN_ONCE);
    }
    return 0;
}

int main(int argc, char **argv)
{
    SL_AUTO_ARENA arena = {0};
    sl_kube_config config;
    sl_error err;
    int r = argc > 1 ? sl_kube_config_load(&arena, argv[1], NULL, &config, &err) : 0;
    sl_client *client = argc > 1 && r == 0 ? sl_client_new(uv_default_loop(), &config) : NULL;
    if (r == 0)
        r = relay(&arena, client, &err);
    if (r < 0)
        fprintf(stderr, "sim_relay: %s\n", err.text);
    if (client)
        sl_client_close(client);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return r < 0;
}
