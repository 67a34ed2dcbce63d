/* Which spellings of a repository's address a project's sourceRepos let through. */
#include "domain/project.h"
#include "support/check.h"

#define DENIAL "!https://git.example/evil/repo"

static const struct row {
    const char *name, *pattern, *url;
    bool allowed;
} rows[] = {
    {"another repository", DENIAL, "https://git.example/evil/repo2", true},
    {"another port", DENIAL, "https://git.example:8443/evil/repo", true},
    {"case and suffix", DENIAL, "https://GIT.example/Evil/repo.git/"},
    {"a login", DENIAL, "https://me:secret@git.example/evil/repo"},
    {"the implied port", DENIAL, "https://git.example:443/evil/repo"},
    {"escapes", DENIAL, "https://git.example/%65vil/repo"},
    {"empty folders", DENIAL, "https://git.example//evil/././repo"},
    {"a registry's port", "!reg.example/evil/*", "oci://reg.example:443/evil/web"},
    {"SSH's port", "!ssh://git@git.example/evil/*", "ssh://git@git.example:22/evil/repo"},
    {"a rule with the port", "https://git.example:443/ops/*", "https://git.example/ops/a", true},
    {"a login that looks like the host", "https://git.example*/**", "https://git.example@evil/a"},
    {"a bracket left open", "git.example/**", "[::git.example:443"},
    {"a scheme", "!http://**", "https://git.example/ops/a", true},
    {"a folder", "file:///srv/git/*", "file:///srv/git/ops", true},
    {"a hidden way out", "https://git.example/ops/*", "https://git.example/ops/a%00/../../evil"},
    {"a way out", "https://git.example/ops/**", "https://git.example/ops/%2E%2e/evil"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *patterns = sl_arena_pack(&arena, "[s]", row->pattern);
    assert_int_equal(sl_source_repos_allow(&arena, patterns, row->url), row->allowed);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
