/* Against real repositories on disk. The e2e tests add the network and credentials. */

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/run.h"
#include "source/checkout.h"
#include "source/git.h"
#include "source/git_write.h"
#include "support/check.h"

#define MANIFEST(name, version)                                                                    \
    "kind: Application\r\nmetadata: {name: " name "}\r\nspec:\r\n  source:\r\n    chart: web\r\n"  \
    "    targetRevision: '" version "' # pinned\r\n"

typedef struct place {
    sl_arena arena;
    char *root;
    sl_job_context context;
    sl_repository *repository;
    sl_error err;
} place;

/* Runs a script in the origin's work tree, and gives what it printed. */
static const char *sh(place *p, const char *script)
{
    sl_process command = {
        SL_STRINGS("sh", "-ec",
                   sl_arena_format(&p->arena, "mkdir -p origin; cd origin; %s", script)),
        SL_STRINGS("GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test",
                   "EMAIL=test@example.com"),
        p->root,
    };
    sl_buf output = {0};
    sl_error err = {""};
    sl_run(&command, &output, &err);
    assert_string_equal(err.text, "");
    return sl_trim(sl_arena_own(&p->arena, sl_buf_take(&output)));
}

static void commit_file(place *p, const char *file, const char *text)
{
    const char *path = sl_arena_format(&p->arena, "%s/origin/%s", p->root, file);
    assert_int_equal(sl_file_write(path, text, strlen(text), 0644, NULL), 0);
    sh(p, "git add -A; git commit -qm change");
}

static void place_open(place *p)
{
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &p->root, NULL), 0);
    p->context.cache_folder = sl_arena_format(&p->arena, "%s/cache", p->root);
    p->repository = SL_NEW(&p->arena, sl_repository, 1);
    p->repository->url = sl_arena_format(&p->arena, "file://%s/origin", p->root);
    sh(p, "git init -qb main; git config receive.denyCurrentBranch updateInstead");
    commit_file(p, "apps.yaml", MANIFEST("other", "1.0.0") "---\r\n" MANIFEST("web", "1.0.0"));
}

static void place_done(place *p)
{
    sl_folder_discard(&p->root);
    sl_arena_done(&p->arena);
}

#define PLACE(name)                                                                                \
    SL_CLEANUP(place_done) place name = {0};                                                       \
    place_open(&(name))

static json_t *run_job(place *p, sl_job_fn *job, json_t *input)
{
    json_t *output = NULL;
    sl_json_set(input, "repository", sl_repository_json(&p->arena, p->repository));
    job(&p->context, input, &output, &p->err);
    return sl_arena_json(&p->arena, output);
}

static const char *resolve(place *p, const char *revision)
{
    json_t *input = sl_arena_pack(&p->arena, "{s:s}", "revision", revision);
    return sl_or(sl_json_str(run_job(p, sl_git_commit_job, input), "commit"), p->err.text);
}

static json_t *write_back(place *p, const char *more)
{
    json_auto_t *input = yaml("{kind: Application, name: web, source: [spec, source], chart: web,"
                              " namespace: shop, namespaceImplied: true,"
                              " from: [1.0.0], to: 1.1.0, message: Update web}");
    json_object_update_new(input, yaml(more));
    return run_job(p, sl_git_write_back_job, input);
}

static void resolves_each_kind_of_revision(void **state)
{
    (void)state;
    PLACE(p);
    const char *first = sh(&p, "git tag -am one v1.2.0; git branch 2.x; git rev-parse HEAD");
    commit_file(&p, "b", "");
    const char *second = sh(&p, "git tag v2.0.0; git rev-parse HEAD");

    assert_string_equal(resolve(&p, "HEAD"), second);
    assert_string_equal(resolve(&p, "refs/heads/main"), second);
    assert_string_equal(resolve(&p, "v1.2.0"), first);
    assert_string_equal(resolve(&p, "^1"), first);
    assert_string_equal(resolve(&p, "2.x"), first);
    assert_string_equal(resolve(&p, sl_arena_strndup(&p.arena, first, 9)), first);
    assert_contains(resolve(&p, "--upload-pack=x"), "no branch, tag or commit matches");
    assert_contains(resolve(&p, "abcdef012"), "it has no commit abcdef012");
}

typedef struct checkout {
    place *place;
    const char *commit, *folder;
    pthread_t thread;
    sl_error err;
} checkout;

static void *check_out(void *userdata)
{
    checkout *c = userdata;
    sl_git_checkout(&c->place->context, c->place->repository, c->commit, c->folder, &c->err);
    return NULL;
}

static checkout checkout_of(place *p, const char *revision, size_t number)
{
    return (checkout){p, resolve(p, revision),
                      sl_arena_format(&p->arena, "%s/%zu", p->root, number)};
}

static void jobs_check_out_at_once_and_then_from_the_cache(void **state)
{
    (void)state;
    PLACE(p);
    sh(&p, "git branch old; ln -s apps.yaml alias; ln -s nowhere dangling");
    commit_file(&p, "new", "text");
    checkout all[6];
    for (size_t i = 0; i < SL_COUNT(all); i++)
        all[i] = checkout_of(&p, i % 2 ? "old" : "main", i);
    for (size_t i = 1; i < SL_COUNT(all); i++)
        pthread_create(&all[i].thread, NULL, check_out, &all[i]);
    for (size_t i = 1; i < SL_COUNT(all); i++)
        pthread_join(all[i].thread, NULL);
    sh(&p, "rm -rf .git");
    check_out(&all[0]);

    for (size_t i = 0; i < SL_COUNT(all); i++) {
        assert_string_equal(all[i].err.text, "");
        assert_string_equal(sh(&p, sl_arena_format(&p.arena, "ls -A ../%zu", i)),
                            i % 2 ? "apps.yaml" : "alias\napps.yaml\nnew");
    }
}

static void the_locks_of_a_killed_fetch_block_nothing(void **state)
{
    (void)state;
    PLACE(p);
    resolve(&p, sh(&p, "git rev-parse --short=9 HEAD"));
    sh(&p, "cd ../cache/git/*; touch refs/heads/main.lock packed-refs.lock");
    commit_file(&p, "new", "text");
    assert_string_equal(resolve(&p, sh(&p, "git rev-parse --short=9 HEAD")),
                        sh(&p, "git rev-parse HEAD"));
}

static void fetch_main(place *p, size_t number)
{
    checkout c = checkout_of(p, "main", number);
    check_out(&c);
    assert_string_equal(c.err.text, "");
}

static void a_clone_in_use_drops_only_the_commits_that_are_not(void **state)
{
    (void)state;
    PLACE(p);
    checkout used = checkout_of(&p, "main", 0);
    check_out(&used);
    commit_file(&p, "unused", "text");
    fetch_main(&p, 1);
    sh(&p, "git tag unused; git reset -q --hard HEAD~;"
           "find ../cache/git -type f -exec touch -d '2 days ago' {} +");
    check_out(&used);
    commit_file(&p, "new", "text");
    fetch_main(&p, 2);

    const char *kept = sh(&p, "cd ../cache/git/*; git cat-file --batch-all-objects --batch-check");
    assert_contains(kept, resolve(&p, "main"));
    assert_null(strstr(kept, resolve(&p, "unused")));
    sh(&p, "rm -rf .git ../0");
    check_out(&used);
    assert_string_equal(used.err.text, "");
    assert_string_equal(sh(&p, "ls ../0"), "apps.yaml");
}

static const char *borrow_main(place *p, sl_arena *arena)
{
    const char *folder = NULL;
    sl_git_borrow(arena, &p->context, p->repository, resolve(p, "main"), &folder, &p->err);
    assert_string_equal(p->err.text, "");
    return sl_arena_strdup(&p->arena, folder);
}

static void a_shared_checkout_goes_soon_but_not_while_it_is_read(void **state)
{
    (void)state;
    PLACE(p);
    SL_AUTO_ARENA reader = {0};
    const char *held = borrow_main(&p, &p.arena);
    commit_file(&p, "second", "");
    const char *idle = borrow_main(&p, &reader);
    assert_string_equal(borrow_main(&p, &reader), idle);
    sl_arena_done(&reader);

    sh(&p, "touch -d '10 minutes ago' ../cache/checkouts/*");
    commit_file(&p, "third", "");
    borrow_main(&p, &reader);
    assert_string_equal(sh(&p, sl_arena_format(&p.arena, "ls %s", held)), "apps.yaml");
    assert_int_equal(access(idle, F_OK), -1);
    assert_string_equal(sh(&p, "ls ../cache/checkouts | wc -l"), "2");
}

static void a_link_out_of_the_tree_is_refused(void **state)
{
    (void)state;
    PLACE(p);
    sh(&p, "ln -s ../cache out; git add -A; git commit -qm link");
    checkout c = checkout_of(&p, "main", 0);
    check_out(&c);
    assert_contains(c.err.text, "out is a link that leads out of the repository");
}

static void commits_one_scalar_once(void **state)
{
    (void)state;
    PLACE(p);
    sh(&p, "chmod +x apps.yaml; echo '{{ Application web' > template.yaml");
    commit_file(&p, "README", MANIFEST("web", "1.0.0"));
    json_t *done = write_back(&p, "{}");
    assert_string_equal(p.err.text, "");
    assert_json_has(done, "{version: 1.1.0, branch: main}");
    assert_true(json_equal(write_back(&p, "{}"), done));

    assert_string_equal(sh(&p, "git log -1 --format='%an: %s' --numstat --summary"),
                        "Sluice: Update web\n\n1\t1\tapps.yaml");
    assert_string_equal(sh(&p, "cat apps.yaml; echo end"),
                        MANIFEST("other", "1.0.0") "---\r\n" MANIFEST("web", "1.1.0") "end");
}

static void a_review_branch_is_started_and_then_added_to(void **state)
{
    (void)state;
    PLACE(p);
    assert_json_has(write_back(&p, "{reviewBranch: review}"), "{branch: review}");
    assert_non_null(write_back(&p, "{reviewBranch: review, from: [1.0.0, 1.1.0], to: 1.2.0}"));
    assert_string_equal(sh(&p, "git rev-list --count main; git rev-list --count review"), "1\n3");
}

static void a_branch_that_moves_is_built_on_not_forced(void **state)
{
    (void)state;
    PLACE(p);
    sh(&p, "git switch -qc theirs; git commit -qm theirs --allow-empty; mkdir -p .git/hooks;"
           "printf '#!/bin/sh\\nrm $0; env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main "
           "theirs\\n' > .git/hooks/pre-receive; chmod +x .git/hooks/pre-receive");
    assert_non_null(write_back(&p, "{branch: main}"));
    assert_string_equal(sh(&p, "git log --format=%s main"), "Update web\ntheirs\nchange");
}

static void what_cannot_be_committed_says_why(void **state)
{
    (void)state;
    PLACE(p);
    const char *cases[][2] = {
        {"{from: [0.9.0]}", "apps.yaml on branch main has version 1.0.0, which the cluster"},
        {"{name: absent}", "no plain manifest of Application absent"},
        {"{namespaceImplied: false}", "no plain manifest"},
        {"{chart: db}", "no plain manifest"},
        {"{path: elsewhere}", "no plain manifest"},
        {"{branch: v1}", "it has no branch \"v1\""},
        {"{reviewBranch: 'a b'}", "invalid refspec"},
    };
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_null(write_back(&p, cases[i][0]));
        assert_contains(p.err.text, cases[i][1]);
    }
    commit_file(&p, "tabs.yaml", "kind: Application\nmetadata:\n\tname: web\n");
    assert_null(write_back(&p, "{path: tabs.yaml}"));
    assert_contains(p.err.text, "(tabs.yaml: line 3: ");
    commit_file(&p, "copy.yml", MANIFEST("web", "1.0.0"));
    assert_null(write_back(&p, "{}"));
    assert_contains(p.err.text, "is in both apps.yaml and copy.yml");
    assert_non_null(write_back(&p, "{path: copy.yml}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolves_each_kind_of_revision),
        cmocka_unit_test(jobs_check_out_at_once_and_then_from_the_cache),
        cmocka_unit_test(the_locks_of_a_killed_fetch_block_nothing),
        cmocka_unit_test(a_clone_in_use_drops_only_the_commits_that_are_not),
        cmocka_unit_test(a_shared_checkout_goes_soon_but_not_while_it_is_read),
        cmocka_unit_test(a_link_out_of_the_tree_is_refused),
        cmocka_unit_test(commits_one_scalar_once),
        cmocka_unit_test(a_review_branch_is_started_and_then_added_to),
        cmocka_unit_test(a_branch_that_moves_is_built_on_not_forced),
        cmocka_unit_test(what_cannot_be_committed_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
