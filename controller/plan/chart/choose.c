#include "plan/chart/choose.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/revision.h"
#include "domain/signing.h"
#include "lang/glob.h"
#include "pass/reply.h"
#include "plan/chart/chart.h"

#define MAX_REASONS 8
#define MAX_AGEING 32
#define MAX_UNSIGNED 20   /* each is asked about again and again, in case its signature comes */
#define MAX_NON_CHARTS 20 /* tags that look like versions and are not charts */

/* One walk down the versions, from the newest to the current one. */
typedef struct walk {
    sl_pass *pass;
    const sl_chart_rule *rule;
    const sl_repository *repository;
    const json_t *first_seen;
    int64_t min_age_ms;

    /* The newest refused version that the rule allows. No version below it is offered either,
     * since that would also undo a person's decision. */
    const char *barrier_text, *barrier_reason;
    sl_semver barrier;

    int non_charts, unsigned_charts;
    sl_chart_choice choice;
} walk;

#define TOO_YOUNG "too young"
#define NOT_THERE "listed, but not there" /* as it is in the middle of a push */

bool sl_chart_reason_is_temporary(const char *reason)
{
    return sl_skip_prefix(reason, TOO_YOUNG) || sl_equal(reason, NOT_THERE) ||
           sl_skip_prefix(reason, SL_NOT_SIGNED);
}

static void pass_over(walk *w, const char *version, const char *reason)
{
    json_t *list = w->choice.passed_over;
    json_t *same = sl_json_find(list, "reason", reason);
    if (same)
        sl_json_set_int(same, "more", sl_json_int(same, "more") + 1);
    else if (json_array_size(list) < MAX_REASONS)
        json_array_append_new(list, json_pack("{s:s, s:s}", "version", version, "reason", reason));
}

/* A filter may be written for the version or for its tag, which has "_" for "+". */
static const char *filtered(const sl_chart_rule *rule, const char *version)
{
    if (!rule->allow_tags && !rule->ignore_tags.count)
        return NULL;
    SL_AUTO_FREE char *tag = sl_replace_all(version, "+", "_");
    if (rule->allow_tags && sl_regex_find(rule->allow_tags, version, 0, NULL, NULL) != 1 &&
        sl_regex_find(rule->allow_tags, tag, 0, NULL, NULL) != 1)
        return "not matched by allow-tags";
    SL_EACH (pattern, rule->ignore_tags)
        if (sl_glob_match(*pattern, version) || sl_glob_match(*pattern, tag))
            return "matched by ignore-tags";
    return NULL;
}

static const char *excluded(const sl_chart_rule *rule, const char *text, const sl_semver *version)
{
    if (sl_constraint_allows(rule->constraint, version))
        return filtered(rule, text);
    sl_semver release = *version;
    release.pre_length = 0;
    return sl_constraint_allows(rule->constraint, &release) ? "a prerelease"
                                                            : "outside the constraint";
}

static void find_barrier(walk *w, const json_t *record)
{
    const char *text;
    json_t *reason;
    json_object_foreach (sl_json_at(record, "refused"), text, reason) {
        sl_semver version;
        if (!sl_semver_parse(text, &version) ||
            !sl_constraint_allows(w->rule->constraint, &version))
            continue;
        if (!w->barrier_text || sl_semver_compare(&version, &w->barrier) > 0) {
            w->barrier = version;
            w->barrier_text = text;
            w->barrier_reason = sl_or(json_string_value(reason), "refused");
        }
    }
}

static const char *barred(const walk *w, const sl_semver *version)
{
    int order = w->barrier_text ? sl_semver_compare(version, &w->barrier) : 1;
    if (order == 0)
        return sl_sprintf(w->pass, "%s, and not offered again until `sluice chart allow`",
                          w->barrier_reason);
    return order > 0 ? NULL
                     : sl_sprintf(w->pass, "older than %s, which was %s", w->barrier_text,
                                  w->barrier_reason);
}

/* Whether the version is younger than min-age. If so, the time at which it was first seen is
 * kept. */
static bool is_ageing(walk *w, const char *version, json_t *seen)
{
    int64_t ripe_ms = sl_json_time(seen, "at") + w->min_age_ms;
    if (sl_wait_until(w->pass, ripe_ms))
        return false;
    sl_json_set(w->choice.first_seen, version, seen);
    w->choice.newest = sl_or(w->choice.newest, version);
    pass_over(w, version, sl_sprintf(w->pass, TOO_YOUNG " until %s", sl_time_format(ripe_ms).text));
    return true;
}

/* Only the newest version needs a first-seen time, since an older one that appears later would
 * come of age later. At the limit, new versions get none, so that a flood of pushes cannot displace
 * the version that is nearest its age. */
static bool may_start_clock(const walk *w)
{
    return !w->choice.newest && json_object_size(w->first_seen) < MAX_AGEING;
}

/* Chooses a version that the rule allows, if it is a chart, is signed, and is old enough. */
static int consider(walk *w, const char *version, sl_error *err)
{
    sl_pass *pass = w->pass;
    json_t *seen = w->min_age_ms ? sl_json_at(w->first_seen, version) : NULL;
    if (seen && is_ageing(w, version, seen))
        return 0;
    if (w->min_age_ms && !seen && !may_start_clock(w)) {
        w->choice.newest = sl_or(w->choice.newest, version);
        pass_over(w, version, TOO_YOUNG);
        return 0;
    }

    const sl_reply *chart =
        sl_lookup_chart(pass, w->repository, version, pass->settings->chart_interval_ms);
    int r = sl_reply_check(chart, err);
    if (r == -SL_EUNSIGNED) {
        pass_over(w, version, sl_or(sl_json_str(chart->body, "reason"), SL_NOT_SIGNED));
        w->unsigned_charts++;
        return 0;
    }
    if ((r == -SL_ENOTCHART || r == -ENOENT) && ++w->non_charts <= MAX_NON_CHARTS) {
        pass_over(w, version, r == -ENOENT ? NOT_THERE : "not a Helm chart");
        return 0;
    }
    if (r < 0)
        return r;

    /* A version that was pushed again with other content starts ageing anew. */
    const char *digest = sl_json_str(chart->body, "digest");
    if (w->min_age_ms && !sl_equal(sl_json_str(seen, "digest"), digest)) {
        const char *now = sl_sprintf(pass, "%s", sl_time_format(pass->now_ms).text);
        is_ageing(w, version, sl_pack(pass, "{s:s, s:s?}", "at", now, "digest", digest));
        return 0;
    }
    /* The chosen version keeps its first-seen time, since it may still wait for a release or a
     * commit. */
    sl_json_set(w->choice.first_seen, version, seen);
    w->choice.newest = sl_or(w->choice.newest, version);
    w->choice.version = version;
    w->choice.digest = digest;
    return 0;
}

/* The version that the object runs, or will run once Git is synced. A range runs its newest
 * match, which is still worth pinning; Helm takes "1.2" as a range too. NULL if the range matches
 * nothing. */
static const char *find_floor(const walk *w, const json_t *record, const json_t *listing,
                              bool *ret_inclusive)
{
    const char *committed = sl_json_str(record, "committed", "version");
    const char *revision = sl_or(committed, w->rule->revision);
    sl_semver version;
    bool range = !sl_semver_parse(revision, &version);
    const char *match =
        range || version.given < 3 ? sl_match_version(w->pass->arena, listing, revision) : NULL;
    *ret_inclusive = match && !sl_equal(match, revision);
    return range ? match : sl_or(match, revision);
}

int sl_chart_choose(sl_pass *pass, const sl_chart_policy *policy, const sl_chart_rule *rule,
                    const sl_repository *repository, const json_t *record, sl_chart_choice *ret,
                    sl_error *err)
{
    const sl_reply *listing =
        sl_lookup_versions(pass, repository, pass->settings->chart_interval_ms);
    int r = sl_reply_check(listing, err);
    if (r < 0)
        return r;

    walk w = {pass, rule, repository, sl_json_at(record, "firstSeen"), policy->min_age_ms};
    w.choice.first_seen = sl_keep(pass, json_object());
    w.choice.passed_over = sl_keep(pass, json_array());
    find_barrier(&w, record);
    bool inclusive = false;
    sl_semver floor, version;
    const char *current = find_floor(&w, record, listing->body, &inclusive);
    bool has_floor = sl_semver_parse(current, &floor);

    /* A range that matches nothing now may run any version, so no candidate is surely an
     * upgrade. */
    bool comparable = has_floor || sl_equal(rule->revision, "*");
    const char *cursor = comparable ? sl_json_str(listing->body, "versions") : NULL;
    while (r == 0 && !w.choice.version) {
        const char *text = sl_next_version(pass->arena, &cursor);
        if (!sl_semver_parse(text, &version) ||
            (has_floor && sl_semver_compare(&version, &floor) < (inclusive ? 0 : 1)))
            break;
        const char *reason = excluded(rule, text, &version);
        if (reason || (reason = barred(&w, &version)))
            pass_over(&w, text, reason);
        else if (w.unsigned_charts == MAX_UNSIGNED)
            pass_over(
                &w, text,
                sl_sprintf(pass, "not checked, since %d newer ones are not signed", MAX_UNSIGNED));
        else
            r = consider(&w, text, err);
    }
    if (!w.choice.newest && has_floor && !excluded(rule, current, &floor) &&
        !sl_json_at(record, "refused", current))
        w.choice.newest = current;
    *ret = w.choice;
    return r;
}
