#include "plan/chart/record.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/repository.h"
#include "domain/rolled_back.h"
#include "pass/command.h"
#include "plan/chart/chart.h"

#define MAX_REFUSED 20

json_t *sl_chart_state_read(sl_arena *arena, const json_t *object)
{
    json_t *state = sl_arena_json(arena, sl_json_load(sl_annotation(object, SL_CHART_STATE)));
    return json_is_object(state) ? state : sl_arena_json(arena, json_object());
}

void sl_chart_state_write(sl_pass *pass, const json_t *state, json_t *patch)
{
    if (sl_json_equal(state, sl_chart_state_read(pass->arena, pass->self->json)))
        return;
    const char *text = sl_arena_own(pass->arena, sl_json_dump(state));
    json_object_set_new(sl_json_ensure(patch, "metadata", "annotations"), SL_CHART_STATE,
                        json_object_size(state) ? json_string(text) : json_null());
}

static bool is_older(const char *a, const char *b)
{
    sl_semver first, second;
    return sl_semver_parse(a, &first) && sl_semver_parse(b, &second) &&
           sl_semver_compare(&first, &second) < 0;
}

/* Replacing a pinned version with a range also sets it back: whatever did that would do it again
 * after the next pin. */
static bool is_set_back(const char *now, const char *before)
{
    sl_semver version;
    return is_older(now, before) ||
           (sl_semver_parse(before, &version) && !sl_semver_parse(now, &version));
}

static bool carries(const json_t *release, const sl_chart_rule *rule)
{
    SL_JSON_EACH (source, sl_json_at(release, "versions"))
        if (sl_equal(sl_json_str(source, "repoURL"), rule->url) &&
            sl_equal(sl_json_str(source, "chart"), rule->chart) &&
            sl_equal(sl_json_str(source, "targetRevision"), rule->revision))
            return true;
    return false;
}

/* Whether the object was rolled back because of this version. A rollback leaves the spec alone, so
 * the spec's version is the bad one, unless the release changed something else. */
static bool is_rolled_back(sl_arena *arena, const json_t *object, const sl_chart_rule *rule)
{
    SL_JSON_EACH (refusal, sl_json_at(sl_rolled_back_read(arena, object), "refused"))
        if (carries(refusal, rule))
            return true;
    const json_t *release = sl_json_at(object, "status", "release");
    return sl_one_of(sl_json_str(release, "phase"), SL_STRINGS("RollingBack", "RolledBack")) &&
           carries(release, rule) && !carries(sl_json_at(release, "stable"), rule);
}

void sl_chart_refuse(sl_pass *pass, const char *chart, json_t *refused, const char *version,
                     const char *reason)
{
    if (sl_json_at(refused, version))
        return;
    if (json_object_size(refused) >= MAX_REFUSED)
        json_object_del(refused, json_object_iter_key(json_object_iter(refused)));
    sl_json_set_str(refused, version, reason);
    sl_emit_event(pass, SL_NORMAL, "ChartRefused",
                  "%s %s was %s, and is not offered again until `sluice chart allow`", chart,
                  version, reason);
}

json_t *sl_chart_observe(sl_pass *pass, const sl_chart_rule *rule, const json_t *state)
{
    sl_repository *place = NULL;
    sl_repository_open(pass->arena, NULL, rule->url, rule->chart, &place, NULL);
    const char *repository = place ? sl_repository_name(pass->arena, place) : rule->url;
    const json_t *old = sl_json_at(state, "charts", rule->name);
    bool same = sl_equal(sl_json_str(old, "repository"), repository);
    json_t *record = sl_keep(pass, same ? json_deep_copy(old) : json_object());
    sl_json_set_str(record, "repository", repository);

    json_t *refused = sl_keep(pass, json_incref(sl_json_ensure(record, "refused")));
    const char *before = sl_json_str(record, "version");
    if (is_set_back(rule->revision, before))
        sl_chart_refuse(pass, rule->name, refused, before, "set back");
    if (is_rolled_back(pass->arena, pass->self->json, rule))
        sl_chart_refuse(pass, rule->name, refused, rule->revision, "rolled back");
    else
        json_object_del(refused, rule->revision); /* a person has chosen it, or retried it */
    sl_json_set(record, "refused", refused);

    if (!sl_equal(before, rule->revision)) {
        json_object_del(record, "digest");
        const char *committed = sl_json_str(record, "committed", "version");
        if (!is_older(rule->revision, committed))
            json_object_del(record, "committed");
    }
    sl_json_set_str(record, "version", rule->revision);
    return record;
}

/* Takes versions off the record's refused list. Returns whether the list had any of them. */
static bool allow_in(json_t *record, const char *current, const char *version)
{
    json_t *refused = sl_json_at(record, "refused"), *reason;
    const char *key;
    void *next;
    bool found = false;
    json_object_foreach_safe (refused, next, key, reason)
        if (!sl_equal(key, current) && (!version || sl_equal(key, version)))
            found = json_object_del(refused, key) == 0;
    sl_json_set(record, "refused", refused);

    const char *committed = sl_json_str(record, "committed", "version");
    if (committed && (!version || sl_equal(committed, version)))
        found = json_object_del(record, "committed") == 0;
    return found;
}

int sl_chart_allow(sl_pass *pass, const char *version, sl_error *err)
{
    json_t *object = pass->self->json;
    sl_chart_policy policy;
    if (!sl_chart_is_followed(object))
        return sl_error_set(err, -EINVAL, "it has no chart-version annotation");
    int r = sl_chart_policy_parse(pass->arena, object, &policy, err);
    if (r < 0)
        return r;

    json_t *state = sl_chart_state_read(pass->arena, object);
    bool found = false;
    const char *rolled_back = NULL;
    SL_EACH (rule, policy.rules) {
        json_t *record = sl_chart_observe(pass, rule, state);
        found = allow_in(record, rule->revision, version) || found;
        if (is_rolled_back(pass->arena, object, rule) &&
            sl_equal(sl_or(version, rule->revision), rule->revision))
            rolled_back = rule->revision;
        sl_json_set(sl_json_ensure(state, "charts"), rule->name, record);
    }
    if (!found && rolled_back)
        return sl_error_set(err, -EINVAL, "%s is still its version. To release it again: %s",
                            rolled_back, sl_command_for_self(pass, "retry"));
    if (!found)
        return sl_error_set(err, -ENOENT, "%s refused; `sluice chart list` shows what is",
                            version ? sl_sprintf(pass, "%s is not", version) : "no version is");

    json_t *patch = sl_keep(pass, json_object());
    sl_chart_state_write(pass, state, patch);
    sl_patch(pass, pass->self, patch);
    return 0;
}

json_t *sl_chart_report(sl_arena *arena, json_t *object)
{
    json_t *report = sl_arena_json(arena, json_array());
    sl_chart_policy policy = {0};
    sl_error err;
    if (sl_chart_validate(arena, object, &err) < 0)
        json_array_append_new(report, json_pack("{s:s}", "error", err.text));
    else if (sl_chart_is_followed(object))
        sl_chart_policy_parse(arena, object, &policy, NULL);

    json_t *state = sl_chart_state_read(arena, object);
    SL_EACH (rule, policy.rules) {
        json_t *record = sl_json_at(state, "charts", rule->name);
        json_t *row = sl_arena_pack(arena, "{s:s, s:s, s:s}", "chart", rule->name, "constraint",
                                    rule->constraint_text, "version", rule->revision);
        if (json_object_update_missing(row, record) < 0)
            sl_json_set_str(row, "message", "the controller has not looked yet");
        json_array_append(report, row);
    }
    return report;
}
