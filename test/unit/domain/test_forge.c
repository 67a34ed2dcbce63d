/* Where a Git host's API is, and which Secrets may be sent there. Nothing here is contacted. */
#include "base/json.h"
#include "base/text.h"
#include "domain/forge.h"
#include "domain/keyring.h"
#include "support/check.h"

static const struct place {
    const char *name, *type;
    const char *api, *project; /* a generator's; or with `git`, the Secret's apiUrl */
    const char *git;
    const char *pulls, *url; /* or NULL, and part of the error */
} places[] = {
    {"GitHub by default", "github", NULL, "o/r", NULL, "https://api.github.com/repos/o/r/pulls",
     "https://github.com/o/r"},
    {"GitHub's API, written out", "github", "https://API.github.com/", "o/r", NULL,
     "https://api.github.com/repos/o/r/pulls", "https://github.com/o/r"},
    {"GitHub Enterprise Cloud", "github", .git = "https://acme.ghe.com/o/r.git",
     "https://api.acme.ghe.com/repos/o/r/pulls", "https://acme.ghe.com/o/r"},
    {"GitHub Enterprise Server", "github", "https://g.test/api/v3/", "o/r", NULL,
     "https://g.test/api/v3/repos/o/r/pulls", "https://g.test/o/r"},
    {"another API host stands for no site but itself", "github", "https://api.g.test", "o/r", NULL,
     "https://api.g.test/repos/o/r/pulls", "https://api.g.test/o/r"},
    {"GitHub over SSH", "github", .git = "git@github.com:o/r.git",
     "https://api.github.com/repos/o/r/pulls", "https://github.com/o/r"},
    {"GitLab by number", "gitlab", NULL, "12", NULL,
     "https://gitlab.com/api/v4/projects/12/merge_requests", "https://gitlab.com/12"},
    {"GitLab's subgroups, over SSH on another port", "gitlab", .git = "ssh://git@g.test:22/a/b/c",
     "https://g.test/api/v4/projects/a%2Fb%2Fc/merge_requests", "https://g.test/a/b/c"},
    {"GitLab in a folder", "gitlab", "https://g.test/lab/api/v4", NULL, "https://g.test/lab/a/b",
     "https://g.test/lab/api/v4/projects/a%2Fb/merge_requests", "https://g.test/lab/a/b"},
    {"a host named api is no part of the API's path", "gitlab", "https://api/v4", "g.test/a", NULL,
     "https://api/v4/api/v4/projects/g.test%2Fa/merge_requests", "https://api/v4/g.test/a"},
    {"Gitea in a folder", "gitea", .git = "http://g.test:3000/tea/o/r.git",
     "http://g.test:3000/tea/api/v1/repos/o/r/pulls", "http://g.test:3000/tea/o/r"},
    {"a query would swallow the path", "gitea", "https://g.test/x?", "o/r", .url = "no user"},
    {"a project that climbs", "gitlab", NULL, "a/../b", .url = "is not a project's path"},
    {"a project with a gap", "github", NULL, "o//r", .url = "is not OWNER/REPOSITORY"},
    {"a folder on disk", "gitea", .git = "file:///o/r", .url = "is not on a host"},
};

static void check_place(void **state)
{
    const struct place *row = *state;
    SL_AUTO_ARENA arena = {0};
    const sl_forge_type *type = sl_forge_type_named(row->type);
    sl_repository repository = {.url = row->git, .credentials.api_url = row->api};
    sl_forge forge;
    sl_error err;
    int r = row->git ? sl_forge_of_repository(&arena, type, &repository, &forge, &err)
                     : sl_forge_locate(&arena, type, row->api, row->project, &forge, &err);
    assert_int_equal(r, row->pulls ? 0 : -EINVAL);
    if (r < 0) {
        assert_contains(err.text, row->url);
        return;
    }
    assert_string_equal(sl_forge_pulls_url(&arena, &forge), row->pulls);
    assert_string_equal(forge.url, row->url);
}

static const struct token {
    const char *name, *api, *label;
    int want;
} tokens[] = {
    {"scm-creds without a url serves the public site", NULL, "scm-creds", 0},
    {"but not a host that only begins alike", "https://github.com.test", "scm-creds", -EPERM},
    {"nor the public site without TLS", "http://github.com", "scm-creds", -EPERM},
    {"a Secret with neither serves nothing", NULL, NULL, -EPERM},
};

static void check_token(void **state)
{
    const struct token *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_forge forge;
    assert_int_equal(
        sl_forge_locate(&arena, sl_forge_type_named("github"), row->api, "o/r", &forge, NULL), 0);
    json_t *secret = sl_arena_pack(&arena, "{s:{s:s, s:{s:s*}}, s:{s:s}}", "metadata", "name", "s",
                                   "labels", SL_SECRET_TYPE_LABEL, row->label, "data", "k", "dA==");
    sl_repository repository = {.url = forge.url};
    sl_token_use use = {secret, "k", .is_public = forge.is_public};
    assert_int_equal(sl_repository_use_token(&arena, &repository, use, NULL), row->want);
    assert_string_equal(sl_or(repository.credentials.bearer_token, ""), row->want ? "" : "t");
}

static const struct pull {
    const char *name, *type, *given, *want;
} pulls[] = {
    {"a title is one line", "gitlab",
     "{iid: 1, state: locked, source_branch: b, title: \"a\\nb: c\\u2028d\\0e\"}",
     "{title: 'a b: c d', state: open}"},
    {"a deleted fork, by a deleted user", "github",
     "{number: 1, state: closed, user: null, head: {ref: b, repo: null}, base: {repo: {id: 1}}}",
     "{branch: b, ownBranch: '', author: '', state: closed}"},
    {"Gitea's deleted branch", "gitea",
     "{number: 1, state: closed, merged_at: x, head: {ref: refs/pull/1/head, label: b}}",
     "{ownBranch: b, state: merged}"},
};

static void check_pull(void **state)
{
    const struct pull *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *given = sl_arena_json(&arena, yaml(row->given)), *pull = NULL;
    assert_int_equal(sl_forge_read_pull(&arena, sl_forge_type_named(row->type), given, &pull, NULL),
                     0);
    assert_json_has(pull, row->want);
}

int main(void)
{
    return RUN_ROWS(places, check_place) + RUN_ROWS(tokens, check_token) +
           RUN_ROWS(pulls, check_pull);
}
