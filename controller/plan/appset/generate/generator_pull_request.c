/* The pullRequest generator: a row for each pull request of one project. */
#include <string.h>

#include "base/clock.h"
#include "base/regex.h"
#include "base/text.h"
#include "lang/slug.h"
#include "plan/appset/generate/pull_listing.h"
#include "plan/appset/generate/row.h"

#define DEFAULT_INTERVAL_SECONDS 1800
#define SLUG_LENGTH 50

/* Each condition of a filter, and the member of a pull request that it tests. */
static const char *const conditions[][2] = {
    {"branchMatch", "branch"},
    {"targetBranchMatch", "targetBranch"},
    {"titleMatch", "title"},
};

typedef struct filter {
    sl_regex *patterns[SL_COUNT(conditions)]; /* NULL where it has no condition */
} filter;
typedef SL_LIST(filter) filter_list;

/* Within a matrix, a pattern may be a template until the row is known. */
static filter_list parse_filters(sl_field *generator, bool filled_in)
{
    filter_list filters = {0};
    sl_field *list = sl_field_at(generator, "filters");
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        sl_field_only(item, SL_STRINGS(conditions[0][0], conditions[1][0], conditions[2][0]));
        filter *parsed = SL_PUSH(generator->arena, filters);
        *parsed = (filter){0};
        for (size_t c = 0; c < SL_COUNT(conditions); c++) {
            const char *text = sl_field_str(item, conditions[c][0], NULL);
            sl_error why;
            if (text && (filled_in || !strstr(text, "{{")) &&
                sl_regex_compile(generator->arena, text, &parsed->patterns[c], &why) < 0)
                sl_field_fail(sl_field_at(item, conditions[c][0]), "%s", why.text);
        }
    }
    return filters;
}

static int64_t interval_of(sl_field *generator)
{
    return sl_field_int(generator, "requeueAfterSeconds", DEFAULT_INTERVAL_SECONDS, 0, INT32_MAX);
}

void appset_check_pull_request(sl_field *generator, int depth)
{
    (void)depth;
    appset_pull_host(generator);
    sl_field_only(generator,
                  SL_STRINGS("github", "gitlab", "gitea", "filters", "values", "template",
                             "requeueAfterSeconds", "continueOnRepoNotFoundError"));
    parse_filters(generator, false);
    interval_of(generator);
    sl_field_string_map(generator, "values");
    sl_field_bool(generator, "continueOnRepoNotFoundError", false);
}

/* 1 if all conditions of any filter hold, or there are no filters; else 0, or an error. */
static int passes(const appset_generation *generation, filter_list filters, const json_t *pull,
                  sl_error *err)
{
    SL_EACH (each, filters) {
        int r = 1;
        for (size_t c = 0; r == 1 && c < SL_COUNT(conditions); c++) {
            if (!each->patterns[c])
                continue;
            r = sl_regex_find(each->patterns[c], sl_json_str(pull, conditions[c][1]), 0, NULL, err);
            *generation->steps += (int64_t)sl_regex_cost(each->patterns[c]);
        }
        if (r != 0)
            return r;
    }
    return filters.count == 0;
}

static json_t *row_of(const appset_generation *generation, const json_t *pull)
{
    sl_arena *arena = generation->arena;
    const char *sha = sl_json_str(pull, "sha"), *branch = sl_json_str(pull, "branch");
    const char *target = sl_json_str(pull, "targetBranch");
    const char *parameters[][2] = {
        {"number", sl_json_plain(arena, sl_json_at(pull, "number"))},
        {"title", sl_json_str(pull, "title")},
        {"author", sl_json_str(pull, "author")},
        {"branch", branch},
        {"branch_slug", sl_slug(arena, branch, SLUG_LENGTH)},
        {"target_branch", target},
        {"target_branch_slug", sl_slug(arena, target, SLUG_LENGTH)},
        {"head_sha", sha},
        {"head_short_sha", sl_arena_format(arena, "%.8s", sha)},
        {"head_short_sha_7", sl_arena_format(arena, "%.7s", sha)},
    };
    json_t *row = sl_arena_json(arena, json_object());
    for (size_t i = 0; i < SL_COUNT(parameters); i++)
        json_object_set_new(row, parameters[i][0], sl_json_text(parameters[i][1]));
    if (appset_rows_nest(generation))
        json_object_set(row, "labels", sl_json_at(pull, "labels"));
    return row;
}

json_t *appset_sample_pull_row(appset_generation *generation, sl_field *generator)
{
    json_t *pull = sl_arena_pack(generation->arena, "{s:i, s:s, s:s, s:s, s:s, s:s, s:[s]}",
                                 "number", 1, "title", "a", "author", "a", "branch", "a",
                                 "targetBranch", "a", "sha", "a", "labels", "a");
    json_t *row = row_of(generation, pull);
    return appset_row_add_values(generation, generator, row, NULL) < 0 ? NULL : row;
}

static int add_rows(const appset_generation *generation, sl_field *generator, filter_list filters,
                    const json_t *pulls, json_t *rows, sl_error *err)
{
    SL_JSON_EACH (pull, pulls) {
        int r = passes(generation, filters, pull, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s.filters: pull request %lld", sl_field_path(generator),
                                 (long long)sl_json_int(pull, "number"));
        json_t *row = r ? row_of(generation, pull) : NULL;
        r = appset_generator_spend(generation, generator, row, err);
        if (r == 0 && row)
            r = appset_row_add_values(generation, generator, row, err);
        if (r < 0)
            return r;
        if (row)
            json_array_append(rows, row);
    }
    return 0;
}

int appset_generate_pull_request(appset_generation *generation, sl_field *generator, json_t *rows,
                                 sl_error *err)
{
    /* What a matrix has filled in is checked here. Its faults must not stay in the spec's root. */
    sl_field *own = sl_field_root(generation->arena, generator->value);
    const sl_field *host = appset_pull_host(own);
    filter_list filters = parse_filters(own, generation->pass);
    if (own->error || !host)
        return sl_error_set(err, -EINVAL, "%s.%s", sl_field_path(generator), sl_or(own->error, ""));
    if (!generation->pass)
        return sl_error_set(err, -SL_EOFFLINE, "%s: needs its host's API",
                            sl_field_path(generator));

    appset_pull_query query = {host->key, host->value, appset_project_for(generation, generator),
                               interval_of(own) * SL_SECOND,
                               sl_json_bool(generator->value, "continueOnRepoNotFoundError")};
    json_t *pulls = NULL;
    int r = appset_list_pulls(generation, query, &pulls, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s.%s", sl_field_path(generator), host->key);
    return add_rows(generation, generator, filters, pulls, rows, err);
}
