#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "domain/keyring.h"
#include "domain/revision.h"
#include "domain/signing.h"
#include "io/file.h"
#include "lang/address.h"
#include "lang/semver.h"
#include "source/chart.h"

#define TIMEOUT_MS (2 * SL_MINUTE)

/* Whether the Docker config has a login, or names a helper, for the repository. */
static bool use_docker_config(sl_arena *arena, sl_repository *repository, const char *text)
{
    sl_address address;
    if (sl_address_parse(arena, repository->url, &address, NULL) < 0)
        return false;
    bool listed = sl_repository_use_docker_config(arena, repository, text, NULL) == 0;
    json_auto_t *config = sl_json_load(text);
    const char *helper = sl_json_str(config, "credHelpers", address.host);
    if (!helper && listed && !repository->credentials.password)
        helper = sl_json_str(config, "credsStore");
    repository->credentials.helper = sl_arena_strdup(arena, sl_or(helper, NULL));
    return listed || helper;
}

static const char *folder_of(sl_arena *arena, const char *variable, const char *under_home)
{
    return sl_or(getenv(variable),
                 sl_arena_format(arena, "%s/%s", sl_or(getenv("HOME"), ""), under_home));
}

/* Uses the credentials that `helm registry login` or `docker login` has saved. */
static void use_saved_login(sl_arena *arena, sl_repository *repository)
{
    const char *helm = sl_arena_format(arena, "%s/helm/registry/config.json",
                                       folder_of(arena, "XDG_CONFIG_HOME", ".config"));
    const char *paths[] = {
        sl_or(getenv("HELM_REGISTRY_CONFIG"), helm),
        sl_arena_format(arena, "%s/config.json", folder_of(arena, "DOCKER_CONFIG", ".docker")),
    };
    const char *text = NULL;
    for (size_t i = 0; i < SL_COUNT(paths); i++)
        if (sl_file_text(arena, paths[i], &text, NULL) == 0 &&
            use_docker_config(arena, repository, text))
            return;
}

static int use_keys(const sl_args *args, const char *flag, sl_signing_keys *ret, sl_error *err)
{
    const char *path = sl_arg(args, flag);
    if (!path)
        return 0;
    SL_AUTO_BUF file = {0};
    int r = sl_file_read(path, SL_SIGNING_KEYS_MAX_BYTES, &file, err);
    if (r < 0)
        return r;
    if (file.length == 0)
        return sl_error_set(err, -EINVAL, "--%s: %s is empty", flag, path);
    ret->data = sl_arena_own(args->arena, sl_base64_encode(file.data, file.length));
    ret->origin = sl_arena_format(args->arena, "--%s", flag);
    return 0;
}

static int use_flags(const sl_args *args, sl_repository *repository, sl_error *err)
{
    const char *username = sl_arg(args, "username");
    const struct {
        const char **text, *path;
    } files[] = {
        {&repository->ca, sl_arg(args, "ca-file")},
        {&repository->client_cert, sl_arg(args, "cert-file")},
        {&repository->client_key, sl_arg(args, "key-file")},
        {&repository->credentials.password, username ? "/dev/stdin" : NULL},
    };
    for (size_t i = 0; i < SL_COUNT(files); i++) {
        const char *text = NULL;
        int r = files[i].path ? sl_file_text(args->arena, files[i].path, &text, err) : 0;
        if (r < 0)
            return r;
        if (text)
            *files[i].text = sl_or(sl_trim((char *)text), NULL);
    }
    repository->insecure = sl_arg_on(args, "insecure-skip-tls-verify");
    repository->plain_http = sl_arg_on(args, "plain-http");
    if (username)
        repository->credentials.username = sl_or(username, NULL);
    else if (repository->type == SL_REPOSITORY_OCI)
        use_saved_login(args->arena, repository);
    int r = use_keys(args, "cosign-key", &repository->cosign_keys, err);
    return r < 0 ? r : use_keys(args, "helm-keyring", &repository->helm_keyring, err);
}

static int open_reference(sl_arena *arena, const char *reference, sl_repository **ret,
                          sl_error *err)
{
    if (sl_skip_prefix(reference, "oci://"))
        return sl_repository_open(arena, NULL, reference, NULL, ret, err);
    const char *slash = strrchr(reference, '/');
    if (!slash || slash == reference || slash[-1] == '/' || !slash[1])
        return sl_error_set(err, -EINVAL,
                            "REF must be oci://HOST/PATH/CHART or https://HOST/PATH/CHART");
    const char *url = sl_arena_strndup(arena, reference, (size_t)(slash - reference));
    return sl_repository_open(arena, NULL, url, slash + 1, ret, err);
}

/* Adds the digest to a job's input, unless it has one, and verifies the chart's signature. */
static int examine(sl_job_context *context, json_t *input, sl_error *err)
{
    json_auto_t *chart = NULL;
    json_auto_t *verdict = NULL;
    int r = sl_json_at(input, "digest") ? 0 : sl_chart_digest_job(context, input, &chart, err);
    if (chart)
        json_object_update(input, chart);
    return r < 0 ? r : sl_chart_signature_job(context, input, &verdict, err);
}

/* The newest version that the constraint allows and that is a signed chart, as {version, digest}.
 */
static int resolve(sl_arena *arena, sl_job_context *context, sl_repository *repository,
                   const sl_constraint *constraint, json_t **ret, sl_error *err)
{
    json_t *input =
        sl_arena_pack(arena, "{s:O}", "repository", sl_repository_json(arena, repository));
    json_auto_t *listing = NULL;
    int r = sl_chart_versions_job(context, input, &listing, err);
    if (r < 0)
        return r;

    const char *cursor = sl_json_str(listing, "versions");
    for (const char *version; (version = sl_next_version(arena, &cursor));) {
        if (!sl_constraint_first(constraint, (sl_strings){&version, 1}))
            continue;
        sl_json_set_str(input, "version", version);
        sl_json_set_str(input, "digest", sl_json_str(listing, "digests", version));
        r = examine(context, input, err);
        if (r == 0)
            *ret =
                json_pack("{s:s, s:O}", "version", version, "digest", sl_json_at(input, "digest"));
        if (r == -SL_EUNSIGNED)
            sl_fail("%s is passed over: %s", version, err->text);
        else if (r != -SL_ENOTCHART && r != -ENOENT)
            return r;
    }
    return sl_error_set(err, -ENOENT, "%s has no %schart that the constraint allows",
                        sl_repository_name(arena, repository),
                        sl_needs_signatures(repository) ? "signed " : "");
}

static int run(const sl_args *args)
{
    sl_error err;
    sl_repository *repository = NULL;
    const sl_constraint *constraint = NULL;
    if (open_reference(args->arena, args->operands.items[0], &repository, &err) < 0 ||
        sl_constraint_parse(args->arena, args->operands.items[1], &constraint, &err) < 0)
        return sl_misuse(args, "%s", err.text);
    if (!sl_arg(args, "username") != !sl_arg_on(args, "password-stdin"))
        return sl_misuse(args, "--username and --password-stdin go together");

    SL_AUTO_FOLDER char *cache = NULL;
    if (use_flags(args, repository, &err) < 0 ||
        sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &cache, &err) < 0)
        return sl_fail("%s", err.text);

    sl_job_context context = {sl_deadline_within((sl_deadline){0}, TIMEOUT_MS), cache};
    json_auto_t *chart = NULL;
    if (resolve(args->arena, &context, repository, constraint, &chart, &err) < 0)
        return sl_fail("%s", err.text);
    sl_print_escaped("%s\n", sl_arg_on(args, "json")
                                 ? sl_arena_own(args->arena, sl_json_dump(chart))
                                 : sl_json_str(chart, "version"));
    return SL_EXIT_OK;
}

static const sl_flag flags[] = {
    {"json", 0, NULL, "Print the version and its digest as JSON"},
    {"username", 0, "NAME", "User to log in as; else helm's or Docker's saved login"},
    {"password-stdin", 0, NULL, "Read that user's password from standard input"},
    {"ca-file", 0, "FILE", "Certificate authority to trust beside the system's"},
    {"cert-file", 0, "FILE", "Client certificate"},
    {"key-file", 0, "FILE", "Key of the client certificate"},
    {"cosign-key", 0, "FILE", "Take only a version that one of these cosign keys has signed"},
    {"helm-keyring", 0, "FILE",
     "Take only a version whose provenance file one of these has signed"},
    {"plain-http", 0, NULL, "Speak to the registry without TLS"},
    {"insecure-skip-tls-verify", 0, NULL, "Do not verify the server's certificate"},
    {0},
};

const sl_subcommand sl_chart_resolve_command = {
    .name = "chart resolve",
    .operands = "REF CONSTRAINT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Print the newest version of a chart that a constraint allows; needs no cluster",
    .examples = "sluice chart resolve oci://registry.example.com/charts/web '~1.2'\n"
                "sluice chart resolve https://charts.example.com/web '>=1.0.0-0' --json\n",
    .flags = flags,
    .run = run,
};
