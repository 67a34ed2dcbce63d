/* Globs, cron schedules, and the places that JSON pointers and jq paths name. */

#include "base/clock.h"
#include "base/json.h"
#include "lang/cron.h"
#include "lang/field_paths.h"
#include "lang/glob.h"
#include "support/check.h"

static const struct glob_row {
    const char *name, *pattern, *text;
    bool as_text, as_path;
} globs[] = {
    {"plain text", "a.b", "a.b", true, true},
    {"a dot is a dot", "a.*", "axb", false, false},
    {"a star and a slash", "a/*", "a/b/c", true, false},
    {"two stars", "a/**", "a/b/c", true, true},
    {"a question mark", "a?c", "a/c", true, false},
    {"a range", "v[0-9]", "v7", true, true},
    {"a negated class", "v[!0-9]", "v7", false, false},
    {"choices", "{*.yaml,x/*.json}", "x/a.json", true, true},
    {"an escape", "a\\*", "ab", false, false},
    {"the whole text only", "b*", "abc", false, false},
    {"no newline slips by", "a?", "ab\n", false, false},
    {"an open class", "a[", "a[", false, false},
    {"an empty class", "[]c*", "c", false, false},
    {"an open brace", "{a", "a", false, false},
    {"no pattern", NULL, "a", false, false},
    {"no text", "*", NULL, true, true},
};

static void check_glob(void **state)
{
    const struct glob_row *row = *state;
    assert_int_equal(sl_glob_match(row->pattern, row->text), row->as_text);
    assert_int_equal(sl_glob_match_path(row->pattern, row->text), row->as_path);
}

/* The clocks go forward at 01:00 UTC on 29 March 2026. */
#define BERLIN "[[0, 3600], [1774746000, 7200]]"

static const struct cron_row {
    const char *name, *schedule, *after, *next, *zone, *error;
} schedules[] = {
    {"strictly after", "* * * * *", "2026-01-05T12:00:00Z", "2026-01-05T12:01:00Z"},
    {"steps", "*/20 9-17/4 * * *", "2026-01-05T13:40:00Z", "2026-01-05T17:00:00Z"},
    {"a step from a value", "50/5 * * * *", "2026-01-05T12:50:00Z", "2026-01-05T12:55:00Z"},
    {"names", "30 22 ? feb,MAR sat-sat", "2026-01-05T12:00:00Z", "2026-02-07T22:30:00Z"},
    {"either kind of day", "0 0 20 * 3", "2026-01-05T12:00:00Z", "2026-01-07T00:00:00Z"},
    {"never", "0 0 31 2 *", "2026-01-05T12:00:00Z", NULL},
    {"winter time", "0 9 * * *", "2026-03-28T00:00:00Z", "2026-03-28T08:00:00Z", BERLIN},
    {"summer time", "0 9 * * *", "2026-03-29T00:00:00Z", "2026-03-29T07:00:00Z", BERLIN},
    {"half an hour east", "0 9 * * *", "2026-01-05T00:00:00Z", "2026-01-05T03:30:00Z",
     "[[0, 19800]]"},
    {"six fields", "0 0 0 * * *", .error = "needs five fields"},
    {"out of range", "0 24 * * *", .error = "\"24\" is no hour"},
    {"backwards", "5-1 * * * *", .error = "is no minute"},
    {"a step of nothing", "*/0 * * * *", .error = "is no minute"},
    {"an empty item", "1,,2 * * * *", .error = "is no minute"},
};

static void check_schedule(void **state)
{
    const struct cron_row *row = *state;
    sl_cron cron;
    sl_error err = {""};
    assert_int_equal(sl_cron_parse(row->schedule, &cron, &err), row->error ? -EINVAL : 0);
    if (row->error) {
        assert_contains(err.text, row->error);
        return;
    }
    json_auto_t *zone = row->zone ? yaml(row->zone) : NULL;
    int64_t after_ms = sl_time_parse(row->after);
    assert_int_equal(sl_cron_next(&cron, zone, after_ms, after_ms + 2000 * SL_HOUR),
                     sl_time_parse(row->next));
}

#define LIVE "{a/b: 1, list: [{name: x, v: 1}, {name: z, v: 2}]}"
#define WANTED "{list: [{name: z, v: 0}]}"

static const struct paths_row {
    const char *name, *path;
    const char *removed; /* LIVE without them; NULL if the path is refused */
    const char *copied;  /* WANTED with them */
} paths[] = {
    {"an escaped pointer", "/a~1b", "{list: [{name: x, v: 1}, {name: z, v: 2}]}",
     "{a/b: 1, list: [{name: z, v: 0}]}"},
    {"a position", "/list/1/v", "{a/b: 1, list: [{name: x, v: 1}, {name: z}]}",
     "{list: [{name: z, v: 2}]}"},
    {"nothing there", "/list/7/v", LIVE, WANTED},
    {"a quoted key", ".[\"a/b\"]", "{list: [{name: x, v: 1}, {name: z, v: 2}]}",
     "{a/b: 1, list: [{name: z, v: 0}]}"},
    {"each element", ".list[]?.v", "{a/b: 1, list: [{name: x}, {name: z}]}",
     "{list: [{name: z, v: 2}]}"},
    {"a chosen element", ".list[] | select(.name == \"x\")", "{a/b: 1, list: [{name: z, v: 2}]}",
     WANTED},
    {"within a chosen one", ".list[] | select(.v != 1).v",
     "{a/b: 1, list: [{name: x, v: 1}, {name: z}]}", "{list: [{name: z, v: 2}]}"},
    {"the whole object", "."},
    {"recursion", ".list..v"},
    {"a function", ".list | map(.v)"},
    {"another test", ".list[] | select(.name | startswith(\"x\"))"},
    {"an open string", ".[\"a"},
};

static void check_paths(void **state)
{
    const struct paths_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    const sl_field_paths *path = NULL;
    int r = row->path[0] == '/' ? sl_field_paths_from_pointer(&arena, row->path, &path, NULL)
                                : sl_field_paths_from_jq(&arena, row->path, &path, NULL);
    assert_int_equal(r, row->removed ? 0 : -EINVAL);
    if (!row->removed)
        return;
    json_auto_t *live = yaml(LIVE), *wanted = yaml(WANTED);
    sl_field_paths_copy(path, live, wanted);
    sl_field_paths_remove(path, live);
    assert_json(live, row->removed);
    assert_json(wanted, row->copied);
}

int main(void)
{
    return RUN_ROWS(globs, check_glob) + RUN_ROWS(schedules, check_schedule) +
           RUN_ROWS(paths, check_paths);
}
