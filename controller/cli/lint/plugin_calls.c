/* Asks plugins about the configs that lint has found, through the controller's own host. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "io/file.h"
#include "plugin/plugins.h"

#define CALLS_AT_ONCE 8

typedef struct asking {
    linter *linter;
    sl_plugins *plugins;
    size_t next, in_flight;
} asking;

typedef struct question {
    asking *asking;
    lint_plugin_use *use;
} question;

static void ask_more(asking *self);

static void on_reply(const sl_reply *reply, void *userdata)
{
    const question *asked = userdata;
    sl_arena *arena = asked->asking->linter->arena;
    lint_plugin_use *use = asked->use;
    use->reply = sl_arena_json(arena, json_incref(reply->body));
    use->failure = reply->code == -SL_EDISABLED ? NULL : sl_arena_strdup(arena, reply->error);
    asked->asking->in_flight--;
    ask_more(asked->asking);
}

static void ask_more(asking *self)
{
    linter *l = self->linter;
    while (self->next < l->plugin_uses.count && self->in_flight < CALLS_AT_ONCE) {
        lint_plugin_use *use = &l->plugin_uses.items[self->next++];
        if (!use->to_ask)
            continue;
        question *asked = SL_NEW(l->arena, question, 1);
        *asked = (question){self, use};
        const char *method = sl_arena_format(l->arena, "%s/%s", use->kind->service, use->method);
        sl_plugins_start(self->plugins, &(sl_plugin_call){use->name, method, use->request},
                         on_reply, asked);
        self->in_flight++;
    }
    if (self->in_flight == 0)
        sl_plugins_close(SL_TAKE(self->plugins));
}

static bool always(void *userdata)
{
    (void)userdata;
    return true;
}

/* The entries for the plugins of --plugin. Each may be of any kind that its location allows. */
static const char *list_of(linter *l, const sl_plugin_kind *kind)
{
    json_t *list = sl_arena_pack(l->arena, "[]"), *program;
    const char *name;
    json_object_foreach (l->programs, name, program) {
        const char *path = json_string_value(program);
        const char *location =
            strstr(path, "://") ? path
                                : sl_arena_format(l->arena, "file://%s%s", *path == '/' ? "" : "./",
                                                  sl_arena_own(l->arena, sl_url_escape(path)));
        if (!kind->no_scripts || !sl_skip_prefix(location, "script://"))
            json_array_append_new(list,
                                  json_pack("{s:s, s:s}", "name", name, "location", location));
    }
    return sl_arena_own(l->arena, sl_json_dump(list));
}

/* The data of a ConfigMap that has only those. */
static json_t *config_of(linter *l)
{
    json_t *data = sl_arena_pack(l->arena, "{}");
    SL_EACH_PLUGIN_KIND (kind)
        sl_json_set_str(data, kind->config_key, list_of(l, kind));
    /* Lint cannot know whether the controller has an address for metrics that name none, nor
     * for which addresses it may sign. */
    sl_json_set_str(data, "pluginDefaults",
                    "env: {ARGO_ROLLOUTS_PROMETHEUS_ADDRESS: 'http://unknown.invalid', "
                    "SLUICE_SIGV4_ADDRESSES: '*'}");
    return data;
}

int lint_ask_plugins(linter *l, sl_error *err)
{
    bool any = false;
    SL_EACH (use, l->plugin_uses)
        any |= use->to_ask;
    if (!any)
        return 0;

    SL_AUTO_FOLDER char *downloads = NULL;
    int r = sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &downloads, err);
    if (r < 0)
        return r;
    sl_log_configure(SL_LOG_ERROR, false);
    uv_loop_t loop;
    uv_loop_init(&loop);
    asking self = {l};
    r = sl_plugins_new(&loop, &(sl_plugins_options){downloads, .may_call = always}, &self.plugins,
                       err);
    if (r == 0)
        r = sl_plugins_configure(self.plugins, config_of(l), NULL, NULL, err);
    if (r == 0)
        ask_more(&self);
    else
        sl_plugins_close(self.plugins);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return r;
}
