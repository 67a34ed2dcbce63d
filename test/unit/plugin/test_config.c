#include "base/json.h"
#include "base/text.h"
#include "plugin/config.h"
#include "support/check.h"

#define FILE_P "name: a/p, location: 'file:///p'"

static json_t *describe(sl_arena *arena, const sl_plugin_spec *entry)
{
    static const char *const sources[] = {"bundled", "file", "download", "sidecar"};
    static const char *const isolations[] = {"never", "if possible", "always"};
    json_t *env_from = json_array();
    SL_EACH (source, entry->env_from)
        json_array_append_new(env_from, json_sprintf("%s%s%s", source->prefix, source->secret,
                                                     source->optional ? "?" : ""));
    const sl_plugin_timing *timing = &entry->timing;
    return sl_arena_pack(
        arena, "{s:s, s:I, s:o, s:s, s:s?, s:s?, s:s, s:s, s:s, s:b, s:[I, I, I, I]}", "isolate",
        isolations[entry->isolate], "memory", (json_int_t)entry->memory_bytes, "envFrom", env_from,
        "source", sources[entry->source], "location", entry->location, "sha256", entry->sha256,
        "args", sl_join(arena, entry->args, " "), "env", sl_join(arena, entry->env, " "), "secrets",
        sl_join(arena, entry->header_secrets, " "), "disabled", entry->disabled, "timing",
        (json_int_t)timing->timeout_ms, (json_int_t)timing->default_requeue_ms,
        (json_int_t)timing->min_requeue_ms, (json_int_t)timing->error_backoff_ms);
}

/* By name; a metric plugin's has "metric " before it. */
static json_t *describe_all(sl_arena *arena, const sl_plugin_config *config)
{
    json_t *all = sl_arena_pack(arena, "{}");
    sl_plugin_specs entries = sl_plugin_config_in_force(config, arena);
    SL_EACH (entry, entries) {
        const char *prefix = entry->kind->id == SL_METRIC_PLUGINS ? "metric " : "";
        json_object_set(all, sl_arena_format(arena, "%s%s", prefix, entry->name),
                        describe(arena, entry));
    }
    return all;
}

static int update(sl_plugin_config *config, const char *steps, const char *metrics,
                  const char *defaults, sl_error *err)
{
    json_auto_t *data = json_pack("{s:s*, s:s*, s:s*}", "stepPlugins", steps,
                                  "metricProviderPlugins", metrics, "pluginDefaults", defaults);
    return sl_plugin_config_update(config, data, err);
}

static const struct row {
    const char *name, *steps, *want, *error, *metrics, *defaults;
} rows[] = {
    {"bundled plugins need no entry", NULL,
     "{webhook: {source: bundled, timing: [30000, 30000, 1000, 30000]}, metric web: {},"
     " metric prometheus: {}, prometheus: null}"},
    {"a list as Argo's docs write it",
     "\xef\xbb\xbf# steps\r\n- name: \"a/p\" # ours\r\n  location: \"https://host/p\"\r\n"
     "  sha256: abc\r\n  disabled: true\r\n  args: [--port, 8080, true, 0.5]\r\n"
     "  headersFrom:\r\n  - secretRef: {name: token}\r\n",
     "{a/p: {source: download, location: 'https://host/p', sha256: abc, disabled: true,"
     " args: --port 8080 true 0.5, secrets: token}}"},
    {"a relative file", "[{name: p, location: 'file://./my%20plugin'}]",
     "{p: {source: file, location: ./my plugin}}"},
    {"a sidecar", "[{name: p, location: 'unix:///run/p.sock'}]",
     "{p: {source: sidecar, location: /run/p.sock}}"},
    {"an entry's timing wins over the defaults",
     "[{" FILE_P ", timeout: 1m, minRequeue: 0, env: {B: 2}}]",
     "{a/p: {timing: [60000, 5000, 0, 250], env: A=1 B=2}, webhook: {timing: [2000, 5000, 1000, "
     "250],"
     " env: A=1}}",
     .defaults = "{timeout: 2s, defaultRequeue: 5, errorBackoff: 250ms, env: {A: '1'}}"},
    {"env as a container has it", "[{" FILE_P ", env: [{name: A, value: b=c}]}]",
     "{a/p: {env: A=b=c}}"},
    {"a bundled plugin can be tuned", NULL, "{metric web: {source: bundled, args: -v}}",
     .metrics = "[{name: web, args: [-v]}]"},
    {"a bundled plugin can be replaced", "[{name: webhook, location: 'file:///p'}]",
     "{webhook: {source: file}}"},
    {"one name in both lists", "[{" FILE_P "}]", "{a/p: {}, metric a/p: {}}",
     .metrics = "[{" FILE_P "}]"},
    {"only bundled plugins are isolated unasked", "[{" FILE_P "}, {name: webhook, timeout: 1s}]",
     "{a/p: {isolate: never, memory: 0}, webhook: {isolate: if possible}, metric web: {isolate: if "
     "possible}}"},
    {"the replacement of a bundled plugin is not isolated",
     "[{name: webhook, location: 'file:///p'}]", "{webhook: {isolate: never}}"},
    {"an entry's privileges win over the defaults, and its envFrom adds to them",
     "[{" FILE_P
     ", isolate: false, memory: 0, envFrom: [{prefix: X_, secretRef: {name: b, optional: true}}]}]",
     "{a/p: {isolate: never, memory: 0, envFrom: [a, 'X_b?']}, webhook: {isolate: always, memory: "
     "67108864, envFrom: [a]}}",
     .defaults = "{isolate: true, memory: 64Mi, envFrom: [{secretRef: {name: a}}]}"},
    {"the defaults' privileges pass a sidecar by", "[{name: p, location: 'unix:///s'}]",
     "{p: {isolate: never, memory: 0, envFrom: []}}",
     .defaults = "{isolate: true, memory: 64Mi, envFrom: [{secretRef: {name: a}}]}"},
    {"memory with a fraction", "[{" FILE_P ", memory: 1.5Gi}]", "{a/p: {memory: 1610612736}}"},
    {"memory in powers of ten", "[{" FILE_P ", memory: 500M}]", "{a/p: {memory: 500000000}}"},
    {"memory in bytes", "[{" FILE_P ", memory: 134217728}]", "{a/p: {memory: 134217728}}"},
    {"only comments", "# none yet\n", "{webhook: {}}"},

    {"not YAML", "- name: [", .error = "stepPlugins: line "},
    {"not a list", "name: a", .error = "stepPlugins: must be a list"},
    {"not an entry", "[a]", .error = "stepPlugins[0]: must be a mapping"},
    {"no name", "[{location: 'file:///p'}]", .error = "stepPlugins[0].name: is required"},
    {"an odd name", "[{name: a b, location: 'file:///p'}]", .error = "name: must be at most 253"},
    {"no location", "[{name: a/p}]", .error = "stepPlugins[0].location: is required"},
    {"a bare path", "[{name: p, location: /p}]", .error = "location: must be a URL that begins"},
    {"a name twice", "[{" FILE_P "}, {" FILE_P "}]", .error = "[1].name: \"a/p\" is listed twice"},
    {"a misspelt key", "[{" FILE_P ", sha265: abc}]", .error = "[0].sha265: is not supported"},
    {"a checksum for a sidecar", "[{name: p, location: 'unix:///s', sha256: abc}]",
     .error = "sha256: cannot be checked"},
    {"no deadline", "[{" FILE_P ", timeout: 0s}]", .error = "timeout: must be more than 0"},
    {"headers from another namespace",
     "[{" FILE_P ", headersFrom: [{secretRef: {name: a, namespace: b}}]}]",
     .error = "headersFrom[0].secretRef.namespace: is not supported"},
    {"args as text", "[{" FILE_P ", args: -v}]", .error = "args: must be a list"},
    {"env from a Secret", "[{" FILE_P ", env: [{name: A, valueFrom: {}}]}]",
     .error = "env[0].valueFrom: is not supported"},
    {"memory with no unit", "[{" FILE_P ", memory: 256}]",
     .error = "[0].memory: must be a size of"},
    {"memory in millibytes", "[{" FILE_P ", memory: 256m}]", .error = "memory: must be a size of"},
    {"negative memory", "[{" FILE_P ", memory: -1Gi}]", .error = "memory: must be a size of"},
    {"endless memory", "[{" FILE_P ", memory: 1e999Gi}]", .error = "memory: must be a size of"},
    {"isolate as text", "[{" FILE_P ", isolate: strict}]", .error = "[0].isolate: must be"},
    {"envFrom a ConfigMap", "[{" FILE_P ", envFrom: [{configMapRef: {name: a}}]}]",
     .error = "envFrom[0].configMapRef: is not supported"},
    {"an isolated sidecar", "[{name: p, location: 'unix:///s', isolate: true}]",
     .error = "[0].isolate: cannot apply to a sidecar"},
    {"a sidecar's memory", "[{name: p, location: 'unix:///s', memory: 1Gi}]",
     .error = "[0].memory: cannot apply to a sidecar"},
    {"a sidecar's envFrom", "[{name: p, location: 'unix:///s', envFrom: [{secretRef: {name: a}}]}]",
     .error = "[0].envFrom: cannot apply to a sidecar"},
    {"bad defaults", .error = "pluginDefaults.timeout: ", .defaults = "timeout: soon"},
    {"every bad key is named", "1", .error = "a list; metricProviderPlugins: must", .metrics = "2"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    SL_CLEANUP(sl_plugin_config_done) sl_plugin_config config = {0};
    sl_error err;

    assert_int_equal(update(&config, row->steps, row->metrics, row->defaults, &err),
                     row->error ? -EINVAL : 0);
    if (row->error)
        assert_contains(err.text, row->error);
    assert_json_has(describe_all(&arena, &config), sl_or(row->want, "{a/p: null}"));
}

static void a_bad_list_of_routers_leaves_the_other_kinds_alone(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    SL_CLEANUP(sl_plugin_config_done) sl_plugin_config config = {0};
    assert_json_has(describe_all(&arena, &config),
                    "{argoproj-labs/gatewayAPI: {source: bundled}, istio: {}, nginx: {}}");

    json_auto_t *data = yaml("{trafficRouterPlugins: '[{name: a, location: \"script:///a\"}]'}");
    sl_error err;
    assert_int_equal(sl_plugin_config_update(&config, data, &err), -EINVAL);
    assert_contains(err.text, "trafficRouterPlugins[0].location: a router cannot be a script");
    assert_json_has(describe_all(&arena, &config), "{webhook: {}, metric web: {}, istio: null}");
}

static void a_bad_key_keeps_its_last_good_value_and_the_others_apply(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    SL_CLEANUP(sl_plugin_config_done) sl_plugin_config config = {0};

    assert_int_equal(update(&config, "[{" FILE_P "}]", NULL, "env: {A: b}", NULL), 0);
    assert_int_equal(update(&config, "[", "[{" FILE_P "}]", "env: 1", NULL), -EINVAL);
    assert_json_has(describe_all(&arena, &config), "{a/p: {env: A=b}, metric a/p: {}}");
    assert_contains(config.errors[SL_STEP_PLUGINS], "stepPlugins: line ");

    assert_int_equal(sl_plugin_config_update(&config, NULL, NULL), 0);
    assert_json_has(describe_all(&arena, &config), "{a/p: null, webhook: {env: ''}}");
    assert_null(config.errors[SL_STEP_PLUGINS]);
}

static void a_bad_key_with_no_good_value_leaves_out_the_plugins_that_it_governs(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    SL_CLEANUP(sl_plugin_config_done) sl_plugin_config config = {0};

    assert_int_equal(update(&config, NULL, NULL, NULL, NULL), 0);
    assert_int_equal(update(&config, "[{name: webhook, disabled: true}, {", NULL, NULL, NULL),
                     -EINVAL);
    assert_json_has(describe_all(&arena, &config), "{webhook: null, metric web: {}}");

    const char *steps = "[{" FILE_P "}, {name: webhook, disabled: true}]";
    assert_int_equal(update(&config, steps, NULL, "{isolate: true, timeuot: 5s}", NULL), -EINVAL);
    assert_json_has(describe_all(&arena, &config),
                    "{a/p: null, metric web: null, webhook: {disabled: true}}");

    assert_int_equal(update(&config, steps, NULL, "{isolate: true}", NULL), 0);
    assert_json_has(describe_all(&arena, &config), "{a/p: {isolate: always}, metric web: {}}");
}

static const struct change_row {
    const char *name, *after;
    bool same_process;
} changes[] = {
    {"timing", "[{" FILE_P ", timeout: 1s, minRequeue: 2s}]", true},
    {"location", "[{name: a/p, location: 'file:///q'}]"},
    {"checksum", "[{" FILE_P ", sha256: abc}]"},
    {"args", "[{" FILE_P ", args: ['']}]"},
    {"env", "[{" FILE_P ", env: {A: b}}]"},
    {"memory", "[{" FILE_P ", memory: 1Gi}]"},
    {"isolate", "[{" FILE_P ", isolate: true}]"},
    {"disabled", "[{" FILE_P ", disabled: true}]"},
};

static sl_plugin_spec first_entry(sl_arena *arena, const char *steps)
{
    SL_CLEANUP(sl_plugin_config_done) sl_plugin_config config = {0};
    assert_int_equal(update(&config, steps, NULL, NULL, NULL), 0);
    return sl_plugin_spec_copy(arena, sl_plugin_config_entries(&config, arena).items);
}

static void check_change(void **state)
{
    const struct change_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_plugin_spec before = first_entry(&arena, "[{" FILE_P "}]");
    sl_plugin_spec after = first_entry(&arena, row->after);
    assert_int_equal(sl_plugin_spec_same_process(&before, &after), row->same_process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_list_of_routers_leaves_the_other_kinds_alone),
        cmocka_unit_test(a_bad_key_keeps_its_last_good_value_and_the_others_apply),
        cmocka_unit_test(a_bad_key_with_no_good_value_leaves_out_the_plugins_that_it_governs),
    };
    return RUN_ROWS(rows, check_row) + RUN_ROWS(changes, check_change) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
