#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/build_options.h"
#include "domain/remote_resource.h"
#include "support/check.h"

#define COMMIT "0123456789012345678901234567890123456789"
#define DIGEST "sha256:" COMMIT "012345678901234567890123"

static const struct spelling {
    const char *name, *text, *want;
} spellings[] = {
    {"a folder", "../base", NULL},
    {"a folder with a dot", "example.com/base", NULL},
    {"a file", "https://example.com/a/b/c.yaml", "file: https://example.com/a/b/c.yaml"},
    {"a file with a ref", "https://example.com/a//b.yml?ref=v1",
     "file: https://example.com/a//b.yml?ref=v1"},
    {"a short URL", "HTTP://example.com/install", "file: HTTP://example.com/install"},
    {"a file or a base", "https://example.com/team/ops/web/live?ref=v1",
     "{file: 'https://example.com/team/ops/web/live?ref=v1', url: 'https://example.com/team/ops', "
     "path: web/live, revision: v1}"},
    {"two slashes", "https://example.com/a/b/c//web?timeout=90&version=feature%2Fx",
     "{url: 'https://example.com/a/b/c', path: web, revision: feature/x}"},
    {"a suffix", "git::https://example.com:8443/ops.git/web",
     "{url: 'https://example.com:8443/ops.git', path: web, revision: HEAD}"},
    {"Azure's form", "https://example.com/org/project/_git/ops/web",
     "{url: 'https://example.com/org/project/_git/ops', path: web, revision: HEAD}"},
    {"GitHub without a scheme", "github.com/team/ops?ref=main",
     "{url: 'https://github.com/team/ops', path: ., revision: main}"},
    {"scp's form", "git@example.com:team/ops/web",
     "{url: 'git@example.com:team/ops', path: web, revision: HEAD}"},
    {"GitHub with a user and a slash", "git@github.com/team/ops.git//web",
     "{url: 'git@github.com:team/ops.git', path: web, revision: HEAD}"},
    {"SSH", "ssh://git@example.com:2222/team/ops.git?ref=" COMMIT,
     "{url: 'ssh://git@example.com:2222/team/ops.git', path: ., revision: '" COMMIT "'}"},
    {"a local repository", "file:///srv/git/ops//web",
     "{url: 'file:///srv/git/ops', path: web, revision: HEAD}"},
};

static void check_spelling(void **state)
{
    const struct spelling *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_remote_resource resource;
    assert_int_equal(sl_remote_resource_parse(&arena, row->text, &resource), row->want != NULL);
    json_auto_t *want = yaml(sl_or(row->want, "{}"));
    json_t *got = sl_remote_resource_json(&arena, resource);
    assert_string_equal(json_equal(got, want) ? "" : sl_arena_own(&arena, sl_json_dump(got)), "");
}

static const struct pin_row {
    const char *name;
    sl_remote_resource resource;
    sl_pin pin;
} pins[] = {
    {"a base", {.url = "https://example.com/ops", "main", "web"}, {COMMIT}},
    {"a file", {"https://user:s3cret@example.com/a.yaml?token=s3cret"}, {.digest = DIGEST}},
    {"a chart", {.url = "example.com/charts", "1.x", .chart = "web"}, {"1.2.0+b1", DIGEST}},
};

static void check_pin(void **state)
{
    const struct pin_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_strings words = {0};
    for (size_t i = 0; i < SL_COUNT(pins); i++)
        *SL_PUSH(&arena, words) = sl_pin_format(&arena, pins[i].resource, pins[i].pin);
    const char *all = sl_join(&arena, words, " ");
    sl_pin found;
    assert_true(sl_pin_find(&arena, all, row->resource, &found));
    assert_string_equal(sl_or(found.revision, ""), sl_or(row->pin.revision, ""));
    assert_string_equal(sl_or(found.digest, ""), sl_or(row->pin.digest, ""));
    assert_false(sl_pin_find(&arena, "", row->resource, &found));

    assert_string_equal(sl_digest_without_pins(&arena, all), "");
    assert_string_equal(sl_digest_without_pins(&arena, sl_arena_format(&arena, DIGEST " %s", all)),
                        DIGEST);
    assert_null(strstr(all, "s3cret"));
    assert_null(strstr(sl_remote_resource_title(&arena, row->resource), "s3cret"));
}

static const struct access_row {
    const char *name, *parent, *text, *error;
} accesses[] = {
    {"an allowed base", "https://example.com/team/a", "https://example.com/team/ops//web"},
    {"an allowed file", "https://example.com/team/a", "https://example.com/team/a.yaml?raw=1"},
    {"another team's", "https://example.com/team/a", "https://example.com/other/ops//web",
     "spec.sourceRepos does not allow https://example.com/other/ops"},
    {"a file that climbs", "https://example.com/team/a", "https://example.com/team/../b.yaml",
     "\"..\""},
    {"a local one from a local one", "file:///srv/a", "file:///srv/b"},
    {"a local one from a server's", "https://example.com/team/a", "file:///srv/b",
     "only a repository at a file://"},
};

static void check_access(void **state)
{
    const struct access_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *allowed = yaml("['https://example.com/team/*', 'file:///srv/*']");
    sl_remote_resource resource;
    assert_true(sl_remote_resource_parse(&arena, row->text, &resource));
    sl_remote_access access = {NULL, allowed, &(sl_repository){.url = row->parent}};
    sl_repository *repository = NULL;
    sl_error err = {""};
    int r = sl_remote_resource_open(&arena, access, resource, resource.file, &repository, &err);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_int_equal(r < 0, row->error != NULL);
}

static const struct options_row {
    const char *name, *text;
    bool unrestricted;
    const char *flags, *refused;
} options[] = {
    {"no options"},
    {"the usual ones", "--enable-helm --load-restrictor LoadRestrictionsNone\n", true},
    {"a value after an equals sign", "--load_restrictor=none --reorder none", true,
     "--reorder=none"},
    {"plugins", "--enable-alpha-plugins  --enable-exec --enable-helm",
     .refused = "--enable-alpha-plugins --enable-exec"},
    {"another helm, and an output", "--helm-command /bin/helm3 -o out",
     .refused = "--helm-command -o"},
    {"a misspelt value", "--load-restrictor None", .refused = "--load-restrictor"},
};

static void check_options(void **state)
{
    const struct options_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_build_options got = sl_build_options_parse(&arena, row->text);
    assert_int_equal(got.unrestricted, row->unrestricted);
    assert_string_equal(sl_join(&arena, got.flags, " "), sl_or(row->flags, ""));
    assert_string_equal(sl_join(&arena, got.refused, " "), sl_or(row->refused, ""));
}

int main(void)
{
    return RUN_ROWS(spellings, check_spelling) + RUN_ROWS(pins, check_pin) +
           RUN_ROWS(accesses, check_access) + RUN_ROWS(options, check_options);
}
