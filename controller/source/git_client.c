#include "source/git_client.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/redact.h"
#include "base/text.h"
#include "domain/revision.h"
#include "io/file.h"
#include "io/run.h"
#include "source/cache.h"
#include "source/github_app.h"

/* ---- The environment. */

void sl_git_setenv(sl_git *git, const char *name, const char *value)
{
    sl_arena *arena = git->remote.arena;
    *SL_PUSH(arena, git->env) = sl_arena_format(arena, "%s=%s", name, value);
}

/* Writes a private file in git's home, and gives its path. */
static int put_file(const sl_git *git, const char *name, const char *text, const char **ret,
                    sl_error *err)
{
    *ret = sl_arena_format(git->remote.arena, "%s/%s", git->home, name);
    SL_AUTO_FREE char *lines = sl_replace_all(text, "\r\n", "\n");
    SL_AUTO_FREE char *content = sl_format("%s\n", lines);
    return sl_file_write(*ret, content, strlen(content), 0600, err);
}

/* Git's credential store gives a password only to this host, even after a redirect. A header would
 * go to any host, so a bearer token or forceHttpBasicAuth turns redirects off. */
static int configure_http_login(sl_git *git, json_t *config, sl_error *err)
{
    sl_remote *remote = &git->remote;
    const sl_credentials *given = &remote->repository->credentials;
    sl_credentials installation = {"x-access-token"};
    if (given->app_key) {
        int r = sl_github_app_token(remote, &installation.password, err);
        if (r < 0)
            return r;
        given = &installation;
    } else if (remote->anonymous) {
        return 0;
    }
    /* Git sends the password in this form too, and the server may quote it. */
    const char *header =
        given->bearer_token
            ? sl_remote_bearer(remote, given->bearer_token)
            : sl_remote_basic(remote, sl_or(given->username, "git"), given->password);
    if (given->bearer_token || remote->repository->force_basic_auth) {
        sl_json_set_str(config, "http.followRedirects", "false");
        sl_json_set_str(config, "http.extraHeader",
                        sl_arena_format(remote->arena, "Authorization: %s", header));
        return 0;
    }

    SL_AUTO_FREE char *username = sl_url_escape(sl_or(given->username, "git"));
    SL_AUTO_FREE char *password = sl_url_escape(sl_or(given->password, ""));
    SL_AUTO_FREE char *line = sl_format("%s://%s:%s@%s", remote->address.scheme, username, password,
                                        remote->address.host);
    const char *path = NULL;
    sl_json_set_str(config, "credential.helper", "store");
    return put_file(git, ".git-credentials", line, &path, err);
}

static int configure_http(sl_git *git, json_t *config, sl_error *err)
{
    const sl_remote *remote = &git->remote;
    const char *files[][2] = {
        {"http.sslCAInfo", remote->repository->ca},
        {"http.sslCert", remote->repository->client_cert},
        {"http.sslKey", remote->repository->client_key},
    };
    for (size_t i = 0; i < SL_COUNT(files); i++) {
        const char *path = NULL;
        int r = files[i][1] ? put_file(git, files[i][0], files[i][1], &path, err) : 0;
        if (r < 0)
            return r;
        sl_json_set_str(config, files[i][0], path);
    }
    sl_json_set_str(config, "http.proxy", remote->repository->proxy);
    if (remote->repository->no_proxy) {
        sl_git_setenv(git, "no_proxy", sl_or(sl_remote_no_proxy(remote), ""));
        *SL_PUSH(remote->arena, git->env) = "NO_PROXY";
    }
    if (remote->repository->insecure)
        sl_json_set_str(config, "http.sslVerify", "false");
    return configure_http_login(git, config, err);
}

/* Git hands the command to a shell, so nothing that a person wrote goes into it. */
static int configure_ssh(sl_git *git, sl_error *err)
{
    const sl_remote *remote = &git->remote;
    const char *key = remote->repository->credentials.ssh_private_key, *path = NULL;
    if (!key)
        return sl_error_set(err, -EACCES, "SSH needs a repository Secret with an sshPrivateKey");
    int r = put_file(git, "key", key, &path, err);
    if (r == 0)
        r = put_file(git, "known_hosts", sl_or(remote->repository->known_hosts, ""), &path, err);

    bool insecure = remote->repository->insecure;
    sl_git_setenv(git, "GIT_SSH_COMMAND",
                  sl_arena_format(remote->arena,
                                  "ssh -F none -i \"$HOME/key\" -o IdentitiesOnly=yes "
                                  "-o IdentityAgent=none -o BatchMode=yes -o LogLevel=ERROR "
                                  "-o 'UserKnownHostsFile=${HOME}/known_hosts' "
                                  "-o StrictHostKeyChecking=%s",
                                  insecure ? "no" : "yes"));
    return r;
}

static void isolate(sl_git *git)
{
    sl_arena *arena = git->remote.arena;
    for (char **variable = environ; *variable; variable++)
        if (sl_skip_prefix(*variable, "GIT_"))
            *SL_PUSH(arena, git->env) = sl_arena_strndup(arena, *variable, strcspn(*variable, "="));
    *SL_PUSH(arena, git->env) = "XDG_CONFIG_HOME";
    *SL_PUSH(arena, git->env) = "SSH_ASKPASS";
    sl_git_setenv(git, "HOME", git->home);
    sl_git_setenv(git, "LC_ALL", "C");
    sl_git_setenv(git, "GIT_CONFIG_NOSYSTEM", "1");
    sl_git_setenv(git, "GIT_TERMINAL_PROMPT", "0");
    sl_git_setenv(git, "GIT_LITERAL_PATHSPECS", "1");
    sl_git_setenv(git, "GIT_ALLOW_PROTOCOL",
                  sl_arena_format(arena, "%s:https", git->remote.address.scheme));
    sl_git_setenv(git, "GIT_DIR", git->home);
    sl_git_setenv(git, "GIT_INDEX_FILE", sl_arena_format(arena, "%s/index", git->home));
}

static void export_config(sl_git *git, json_t *config)
{
    sl_arena *arena = git->remote.arena;
    const char *key;
    json_t *value;
    int count = 0;
    json_object_foreach (config, key, value) {
        sl_git_setenv(git, sl_arena_format(arena, "GIT_CONFIG_KEY_%d", count), key);
        sl_git_setenv(git, sl_arena_format(arena, "GIT_CONFIG_VALUE_%d", count++),
                      json_string_value(value));
    }
    sl_git_setenv(git, "GIT_CONFIG_COUNT", sl_arena_format(arena, "%d", count));
}

int sl_git_open(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                sl_git *ret, sl_error *err)
{
    sl_git git = {0};
    int r = sl_remote_open(arena, context, repository, &git.remote, err);
    if (r == 0)
        r = sl_cache_scratch(arena, context, &git.home, err);
    if (r < 0)
        return r;

    /* Garbage is collected only under the clone's lock, and never in the background. Git would
     * start a thread for each core, each with its own buffers, and so hit the memory limit sooner
     * on a larger machine. */
    json_t *config =
        sl_arena_pack(arena, "{s:s, s:s, s:s, s:s}", "gc.auto", "0", "maintenance.auto", "false",
                      "pack.threads", "2", "pack.windowMemory", "64m");
    isolate(&git);
    if (sl_equal(git.remote.address.scheme, "ssh"))
        r = configure_ssh(&git, err);
    else if (sl_skip_prefix(git.remote.address.scheme, "http"))
        r = configure_http(&git, config, err);
    if (r < 0)
        return sl_remote_finish(&git.remote, r, err);
    export_config(&git, config);
    *ret = git;
    return 0;
}

/* ---- Commands. */

/* Rewrites git's error as one line that is the same at each try, and adds advice. */
static void explain(const sl_git *git, sl_error *err)
{
    static const char *const advice[][2] = {
        {"could not read Username", "add a repository Secret with a username and a password"},
        {"Authentication failed", "check the password in the repository's Secret"},
        {"Host key verification", "add its key to known_hosts in the repository's Secret"},
        {"Permission denied (", "check the sshPrivateKey in the repository's Secret"},
        {"certificate verif", "add its authority as ca.crt to the repository's Secret"},
        {"Failed to connect", "check the address, and that Sluice can reach it"},
    };
    sl_arena *arena = git->remote.arena;
    const char *text = sl_arena_own(arena, sl_replace_all(err->text, git->home, "~"));
    sl_strings lines = sl_split(arena, text, '\n'), kept = {0};
    SL_EACH (line, lines) {
        const char *timing = strstr(*line, " after ");
        const char *rest = timing ? strstr(timing, " ms: ") : NULL;
        if (rest)
            *line = sl_arena_format(arena, "%.*s%s", (int)(timing - *line), *line, rest + 3);
        if (!sl_skip_prefix(*line, "hint:") && !sl_skip_prefix(*line, "Please make sure") &&
            !sl_skip_prefix(*line, "and the repository exists"))
            *SL_PUSH(arena, kept) = *line;
    }
    for (size_t i = 0; i < SL_COUNT(advice); i++)
        if (strstr(text, advice[i][0]))
            *SL_PUSH(arena, kept) = advice[i][1];
    sl_error_format(err, "%s", sl_join(arena, kept, "; "));
}

static const char *hide_credentials(const char *text, void *userdata)
{
    const sl_remote *remote = userdata;
    return sl_redact_message(remote->arena, text, remote->secrets);
}

int sl_git_pipe(sl_git *git, const char *const *args, const char *input, sl_buf *output,
                sl_error *err)
{
    sl_arena *arena = git->remote.arena;
    sl_strings argv = {0}, env = {0};
    *SL_PUSH(arena, argv) = "git";
    sl_push_all(arena, &argv, args);
    *SL_PUSH(arena, argv) = NULL;
    SL_EACH (variable, git->env)
        *SL_PUSH(arena, env) = *variable;
    *SL_PUSH(arena, env) = NULL;

    sl_process command = {argv.items, env.items, .input = input, .redact = hide_credentials,
                          .userdata = &git->remote};
    /* For a local repository, git starts the server itself, under the same limits. */
    if (sl_equal(git->remote.address.scheme, "file"))
        command.child_prefix = "remote: ";
    int r = sl_job_run_program(git->remote.context, command, output, err);
    if (r == -ECHILD && err) {
        /* With forceHttpBasicAuth, git has no login left to try, and asks for one. */
        if (strstr(err->text, "Authentication failed") || strstr(err->text, "read Username"))
            sl_github_app_forget(&git->remote);
        explain(git, err);
    }
    return r == -ENOENT ? -ENOEXEC : r;
}

int sl_git_run(sl_git *git, const char *const *args, const char **ret, sl_error *err)
{
    SL_AUTO_BUF output = {0};
    int r = sl_git_pipe(git, args, NULL, &output, err);
    if (r == 0 && ret)
        *ret = sl_trim(sl_arena_own(git->remote.arena, sl_buf_take(&output)));
    return r;
}

int sl_git_list_refs(sl_git *git, const char *another, json_t **ret, sl_error *err)
{
    sl_arena *arena = git->remote.arena;
    const char *url = git->remote.repository->url, *listing = NULL;
    int r = sl_git_run(git,
                       SL_STRINGS("ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*",
                                  "refs/tags/*", another),
                       &listing, err);
    if (r < 0)
        return r;

    json_t *refs = sl_arena_json(arena, json_object());
    sl_strings lines = sl_split(arena, listing, '\n');
    SL_EACH (line, lines) {
        sl_strings words = sl_split(arena, *line, '\t');
        if (words.count != 2)
            continue;
        const char *value = words.items[0], *name = words.items[1];
        /* "v1^{}" follows "v1", and is the commit that the annotated tag points at. */
        if (sl_is_commit(value))
            sl_json_set_str(refs, sl_arena_strndup(arena, name, strcspn(name, "^")), value);
        else if (sl_equal(name, "HEAD"))
            sl_json_set_str(refs, "symref", sl_skip_prefix(value, "ref: "));
    }
    *ret = refs;
    return 0;
}
