#include "cli/plugin/inputs.h"

#include "api/field.h"
#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cli/manifests.h"
#include "cli/session.h"
#include "domain/secret.h"
#include "io/file.h"
#include "lang/outputs.h"
#include "plan/step/outputs.h"

#define MAX_FILE_BYTES (4 * SL_MIB)
#define EXAMPLE_TARGET                                                                             \
    "{application: example, cluster: in-cluster, namespace: default, stableVersions: [1.0.0], "    \
    "newVersions: [1.1.0]}"

/* ---- Flags. */

int sl_driver_read_mapping(sl_arena *arena, const char *path, const char *text, const char *example,
                           json_t **ret, sl_error *err)
{
    SL_AUTO_BUF source = {0};
    int r = 0;
    if (path)
        r = sl_file_read(path, MAX_FILE_BYTES, &source, err);
    else
        sl_buf_puts(&source, text);
    if (r == 0)
        r = sl_yaml_parse(sl_buf_text(&source), source.length, ret, err);
    if (r < 0)
        return r;
    sl_arena_json(arena, *ret);
    if (json_is_object(*ret))
        return 0;
    return path ? sl_error_set(err, -EINVAL, "must be a mapping")
                : sl_error_set(err, -EINVAL, "must be a mapping, such as '%s', or else @FILE",
                               example);
}

static json_t *read_versions(sl_field *target, const char *key)
{
    json_t *list = json_array();
    sl_strings versions = sl_field_strings(target, key);
    SL_EACH (version, versions)
        json_array_append_new(list, json_string(*version));
    return list;
}

static int add_target(sl_arena *arena, const char *text, json_t *targets, sl_error *err)
{
    json_t *value = NULL;
    int r = sl_driver_read_mapping(arena, sl_skip_prefix(text, "@"), text,
                                   "{application: cart-eu, newVersions: [1.2.0]}", &value, err);
    if (r < 0)
        return r;
    sl_field *given = sl_field_root(arena, value);
    sl_field_only(
        given, SL_STRINGS("application", "cluster", "namespace", "stableVersions", "newVersions"));
    json_t *target =
        sl_arena_pack(arena, "{s:s}", "application", sl_field_required(given, "application"));
    sl_json_set_str(target, "cluster", sl_field_str(given, "cluster", NULL));
    sl_json_set_str(target, "namespace", sl_field_str(given, "namespace", NULL));
    json_object_set_new(target, "stable_versions", read_versions(given, "stableVersions"));
    json_object_set_new(target, "new_versions", read_versions(given, "newVersions"));
    json_array_append(targets, target);
    return sl_field_check(given, err);
}

static int read_index(const sl_args *args, const char *flag, int64_t *ret)
{
    int64_t number = 1;
    const char *text = sl_arg(args, flag);
    if (text && (!sl_parse_int(text, &number) || number < 1 || number > INT32_MAX))
        return sl_misuse(args, "--%s must be 1 or more", flag);
    *ret = number - 1;
    return SL_EXIT_OK;
}

static int read_gate(const sl_args *args, sl_driver_inputs *inputs)
{
    sl_strings targets = sl_arg_all(args, "target");
    bool is_set = sl_equal(sl_json_str(inputs->resource, "kind"), "ApplicationSet");
    if (!is_set && !targets.count && !sl_arg(args, "wave"))
        return SL_EXIT_OK;
    if (inputs->resource && !is_set)
        return sl_misuse(
            args, "--wave and --target are for a gate, so --resource must be an ApplicationSet");

    if (!targets.count)
        *SL_PUSH(args->arena, targets) = EXAMPLE_TARGET;
    inputs->targets = sl_arena_pack(args->arena, "[]");
    sl_error err;
    SL_EACH (target, targets)
        if (add_target(args->arena, *target, inputs->targets, &err) < 0)
            return sl_misuse(args, "--target: %s", err.text);
    return read_index(args, "wave", &inputs->wave_index);
}

static int read_outputs(const sl_args *args, sl_driver_inputs *inputs)
{
    inputs->outputs = sl_arena_pack(args->arena, "{}");
    sl_strings outputs = sl_arg_all(args, "set-output");
    SL_EACH (output, outputs) {
        size_t length = sl_output_name_length(*output);
        if (length == 0 || (*output)[length] != '=')
            return sl_misuse(
                args,
                "--set-output takes NAME=VALUE, with a name of letters, digits, \"-\" and \"_\"");
        json_object_setn_new(inputs->outputs, *output, length, sl_json_text(*output + length + 1));
    }
    return SL_EXIT_OK;
}

static int read_secret_manifests(const sl_args *args, sl_driver_inputs *inputs)
{
    sl_strings paths = sl_arg_all(args, "secrets");
    if (paths.count)
        inputs->secret_manifests = sl_arena_pack(args->arena, "[]");
    SL_EACH (path, paths) {
        sl_error err;
        json_t *objects = NULL;
        if (sl_manifests_read(args->arena, *path, &objects, &err) < 0)
            return sl_misuse(args, "--secrets: %s", err.text);
        size_t before = json_array_size(inputs->secret_manifests);
        SL_JSON_EACH (object, objects)
            if (sl_equal(sl_json_str(object, "kind"), "Secret"))
                json_array_append(inputs->secret_manifests,
                                  sl_manifest_stored_secret(args->arena, object));
        if (json_array_size(inputs->secret_manifests) == before)
            return sl_misuse(args, "--secrets: %s has no object of kind Secret", *path);
    }
    return SL_EXIT_OK;
}

static int read_objects(const sl_args *args, sl_driver_inputs *inputs)
{
    inputs->objects = sl_arena_pack(args->arena, "[]");
    sl_strings paths = sl_arg_all(args, "objects");
    SL_EACH (path, paths) {
        sl_error err;
        json_t *objects = NULL;
        if (sl_manifests_read(args->arena, *path, &objects, &err) < 0)
            return sl_misuse(args, "--objects: %s", err.text);
        json_array_extend(inputs->objects, objects);
    }
    return SL_EXIT_OK;
}

int sl_driver_inputs_read(const sl_args *args, sl_driver_inputs *ret)
{
    *ret = (sl_driver_inputs){args};
    sl_error err;
    const char *config = sl_arg(args, "config"), *resource = sl_arg(args, "resource");
    if (config && sl_driver_read_mapping(args->arena, sl_skip_prefix(config, "@"), config,
                                         "{url: ...}", &ret->config, &err) < 0)
        return sl_misuse(args, "--config: %s", err.text);
    if (resource &&
        sl_driver_read_mapping(args->arena, resource, NULL, NULL, &ret->resource, &err) < 0)
        return sl_misuse(args, "--resource: %s", err.text);
    ret->namespace = sl_or(sl_arg(args, "namespace"), sl_or(sl_namespace(ret->resource), NULL));

    int code = read_index(args, "step", &ret->step_index);
    if (code == SL_EXIT_OK)
        code = read_gate(args, ret);
    if (code == SL_EXIT_OK)
        code = read_outputs(args, ret);
    if (code == SL_EXIT_OK)
        code = read_objects(args, ret);
    return code == SL_EXIT_OK ? read_secret_manifests(args, ret) : code;
}

/* ---- Filling in. The controller's own code does it, in a pass whose lookups are answered here. */

typedef struct secret_source {
    const sl_driver_inputs *inputs;
    sl_session *session; /* once it is needed */
} secret_source;

/* The last one counts, as it would after kubectl apply. */
static json_t *find_manifest(const sl_driver_inputs *inputs, const char *name)
{
    json_t *found = NULL;
    SL_JSON_EACH (secret, inputs->secret_manifests)
        if (sl_equal(sl_name(secret), name) &&
            (!inputs->namespace ||
             sl_equal(sl_or(sl_namespace(secret), inputs->namespace), inputs->namespace)))
            found = secret;
    return found;
}

static int find_secret(secret_source *source, sl_ref ref, json_t **ret, sl_error *err)
{
    const sl_args *args = source->inputs->args;
    *ret = json_incref(find_manifest(source->inputs, ref.name));
    if (*ret)
        return 0;
    if (source->inputs->secret_manifests && !sl_arg(args, "kubeconfig") && !sl_arg(args, "context"))
        return sl_error_set(err, -EINVAL, "it is in no file of --secrets");

    int r = source->session ? 0 : sl_session_open(args, &source->session, err);
    if (r < 0)
        return sl_error_wrap(err, -EINVAL,
                             "give it with --secrets FILE, as there is no cluster to ask");
    return sl_session_get(source->session, ref, ret, err);
}

static const sl_answer *answer_lookup(const sl_async_call *call, void *userdata)
{
    secret_source *source = userdata;
    sl_arena *arena = source->inputs->args->arena;
    sl_answer *answer = SL_NEW(arena, sl_answer, 1);
    json_auto_t *secret = NULL;
    sl_error err;
    answer->reply.code = find_secret(source, call->request.ref, &secret, &err);
    if (answer->reply.code < 0)
        answer->reply.error = sl_arena_strdup(arena, err.text);
    else
        answer->body_text = sl_arena_own(arena, sl_json_dump(secret));
    return answer;
}

int sl_driver_inputs_fill(sl_driver_inputs *inputs, sl_error *err)
{
    sl_arena *arena = inputs->args->arena;
    secret_source source = {inputs};
    const sl_object self = {.ref.namespace = sl_or(inputs->namespace, "default")};
    SL_CLEANUP(sl_pass_done)
    sl_pass pass = {.arena = arena, .self = &self, .answer = answer_lookup, .userdata = &source};

    json_t *config = NULL;
    int r = sl_outputs_fill_config(&pass, inputs->outputs, inputs->config, &config, err);
    if (r < 0)
        return sl_error_wrap(err, r, r == -ENOENT ? "config needs --set-output" : "config");
    inputs->secrets = sl_arena_pack(arena, "[]");
    r = sl_secret_fill(&pass, config, inputs->secrets, &inputs->step_config, err);
    sl_session_close(&source.session);
    return r < 0 ? sl_error_wrap(err, r, "config") : 0;
}
