#include "plan/chart/policy.h"

#include <string.h>

#include "api/field.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/repository.h"
#include "plan/chart/chart.h"
#include "plan/chart/proposal.h"

#define UPDATER "argocd-image-updater.argoproj.io/"
#define MIN_AGE "sluice.dev/chart-min-age"
#define MAX_WAIT "sluice.dev/chart-max-wait"

typedef struct parser {
    sl_arena *arena;
    json_t *object;
    sl_field *annotations;
} parser;

/* ---- Annotations. */

/* For "NAME.chart-version" its NAME, for "chart-version" "", and for any other key NULL. */
static const char *followed_name(sl_arena *arena, const char *key)
{
    const char *rest = sl_skip_prefix(key, UPDATER);
    if (sl_equal(rest, "chart-version"))
        return "";
    if (!sl_ends_with(rest, ".chart-version"))
        return NULL;
    return sl_arena_strndup(arena, rest, strlen(rest) - strlen(".chart-version"));
}

bool sl_chart_is_followed(const json_t *object)
{
    SL_AUTO_ARENA arena = {0};
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(object, "metadata", "annotations"), key, value)
        if (followed_name(&arena, key))
            return true;
    return false;
}

const char *sl_chart_owner(const json_t *object)
{
    const json_t *owner = sl_controller_of(object);
    return sl_equal(sl_json_str(owner, "kind"), "ApplicationSet") ? sl_json_str(owner, "name")
                                                                  : NULL;
}

/* The annotation for that chart if there is one, and else the annotation for all charts. */
static sl_field *setting(const parser *p, const char *chart, const char *name)
{
    sl_field *own =
        sl_field_at(p->annotations, sl_arena_format(p->arena, UPDATER "%s.%s", chart, name));
    return own->value ? own
                      : sl_field_at(p->annotations, sl_arena_format(p->arena, UPDATER "%s", name));
}

static const char *text_of(sl_field *field)
{
    const char *text = sl_field_str(field, NULL, NULL);
    return text ? sl_trim(sl_arena_strdup(field->arena, text)) : NULL;
}

/* "NAME" or "NAMESPACE/NAME". Whoever may annotate an object must not gain others' Secrets. */
static const char *secret_name(const parser *p, sl_field *field, const char *reference)
{
    const char *slash = strchr(reference, '/');
    const char *name = slash ? slash + 1 : reference, *own = sl_namespace(p->object);
    if (slash && own &&
        !sl_equal(own, sl_arena_strndup(p->arena, reference, (size_t)(slash - reference))))
        sl_field_fail(field, "the Secret must be in the object's own namespace, %s", own);
    if (!*name)
        sl_field_fail(field, "names no Secret");
    return name;
}

static void parse_pull_secret(const parser *p, sl_chart_rule *rule)
{
    sl_field *field = setting(p, rule->name, "pull-secret");
    const char *text = text_of(field);
    const char *docker = sl_skip_prefix(text, "pullsecret:"),
               *plain = sl_skip_prefix(text, "secret:");
    const char *hash = plain ? strchr(plain, '#') : NULL;
    if (docker) {
        rule->pull_secret = secret_name(p, field, docker);
    } else if (hash && hash[1]) {
        rule->pull_secret =
            secret_name(p, field, sl_arena_strndup(p->arena, plain, (size_t)(hash - plain)));
        rule->pull_key = hash + 1;
    } else if (text) {
        sl_field_fail(field,
                      "must be pullsecret:NAME or secret:NAME#KEY; env: and ext: are refused");
    }
}

static void parse_filters(const parser *p, sl_chart_rule *rule)
{
    sl_error err;
    sl_field *field = setting(p, rule->name, "chart-version");
    rule->constraint_text = text_of(field);
    if (sl_constraint_parse(p->arena, rule->constraint_text, &rule->constraint, &err) < 0)
        sl_field_fail(field, "%s", err.text);

    field = setting(p, rule->name, "allow-tags");
    const char *allow = text_of(field), *pattern = sl_skip_prefix(allow, "regexp:");
    if (pattern && sl_regex_compile(p->arena, pattern, &rule->allow_tags, &err) < 0)
        sl_field_fail(field, "%s", err.text);
    if (!pattern && !sl_one_of(allow, SL_STRINGS("", "any")))
        sl_field_fail(field, "must be regexp:PATTERN or any");

    rule->ignore_tags = sl_split(p->arena, text_of(setting(p, rule->name, "ignore-tags")), ',');

    /* An object with an image-list uses the general update-strategy for Image Updater, not for
     * charts. */
    field = setting(p, rule->name, "update-strategy");
    if (!sl_one_of(text_of(field), SL_STRINGS("", "semver")) &&
        !sl_annotation(p->object, UPDATER "image-list"))
        sl_field_fail(field, "only semver is supported");
}

static sl_chart_git parse_git(const parser *p)
{
    sl_field *field = sl_field_at(p->annotations, UPDATER "write-back-method");
    const char *method = text_of(field), *secret = sl_skip_prefix(method, "git:secret:");
    sl_chart_git git = {.enabled = secret || sl_one_of(method, SL_STRINGS("git", "git:repocreds"))};
    if (!git.enabled && !sl_one_of(method, SL_STRINGS("", "argocd")))
        sl_field_fail(field, "must be argocd, git, git:repocreds or git:secret:NAME");
    if (!git.enabled)
        return git;
    git.secret = secret ? secret_name(p, field, secret) : NULL;

    sl_error err;
    sl_repository *repository = NULL;
    field = sl_field_at(p->annotations, UPDATER "git-repository");
    git.url = text_of(field);
    if (git.url && sl_repository_open(p->arena, NULL, git.url, NULL, &repository, &err) < 0)
        sl_field_fail(field, "%s", err.text);

    const char *branches = sl_or(text_of(sl_field_at(p->annotations, UPDATER "git-branch")), "");
    size_t length = strcspn(branches, ":");
    git.branch = length ? sl_arena_strndup(p->arena, branches, length) : NULL;
    git.review_branch = branches[length] ? sl_or(branches + length + 1, NULL) : NULL;

    field = sl_field_at(p->annotations, UPDATER "write-back-target");
    git.path = sl_skip_prefix(text_of(field), "manifest:");
    if (field->value && sl_empty(git.path))
        sl_field_fail(field, "must be manifest:PATH, a file or folder with this object's manifest");
    return git;
}

/* A misspelt min-age must not let a version through at once. */
static void refuse_unknown_annotations(const parser *p, const sl_chart_policy *policy)
{
    const char *key;
    json_t *value;
    json_object_foreach (p->annotations->value, key, value) {
        if (sl_skip_prefix(key, "sluice.dev/chart-") &&
            !sl_one_of(key, SL_STRINGS(MIN_AGE, MAX_WAIT, SL_CHART_STATE,
                                       policy->git.enabled ? SL_CHART_PULL_REQUEST : NULL)))
            sl_field_fail(sl_field_at(p->annotations, key),
                          "is not known; there are " MIN_AGE " and " MAX_WAIT
                          ", and with write-back-method git " SL_CHART_PULL_REQUEST);

        const char *name = followed_name(p->arena, key);
        bool found = !name;
        SL_EACH (rule, policy->rules)
            found = found || !*name || sl_equal(rule->name, name);
        if (!found)
            sl_field_fail(sl_field_at(p->annotations, key), "no source is a Helm chart%s%s",
                          *name ? " named " : "", name);
    }
}

/* ---- Sources. */

static json_t *path_to(sl_arena *arena, const sl_field *field)
{
    if (!field->parent)
        return sl_arena_json(arena, json_array());
    json_t *path = path_to(arena, field->parent);
    json_array_append_new(path, field->key ? json_string(field->key)
                                           : json_integer((json_int_t)field->index));
    return path;
}

/* The name of the source's chart, or NULL if the source is not a chart. */
static const char *chart_name(sl_arena *arena, const char *url, const char *chart)
{
    if (!sl_skip_prefix(url, "oci://"))
        return sl_or(chart, NULL);
    sl_strings steps = sl_split(arena, url, '/');
    return steps.items[steps.count - 1];
}

static void check_source(const parser *p, sl_field *source, const sl_chart_rule *rule)
{
    const char *const *keys = SL_STRINGS("repoURL", "chart", "targetRevision");
    for (; *keys; keys++)
        if (strstr(sl_field_str(source, *keys, ""), "{{"))
            sl_field_fail(sl_field_at(source, *keys),
                          "is a template, but must be written out for its version to be followed");

    sl_error err;
    sl_repository *repository = NULL;
    if (sl_repository_open(p->arena, NULL, rule->url, rule->chart, &repository, &err) < 0)
        sl_field_fail(sl_field_at(source, "repoURL"), "%s", err.text);

    const sl_constraint *constraint = NULL;
    if (sl_constraint_parse(p->arena, rule->revision, &constraint, NULL) < 0)
        sl_field_fail(sl_field_at(source, "targetRevision"),
                      "\"%s\" is not a version or a range, so none can be called newer",
                      rule->revision);
}

static void parse_source(const parser *p, sl_field *source, sl_chart_policy *policy)
{
    sl_chart_rule rule = {
        .url = sl_field_str(source, "repoURL", ""),
        .chart = sl_field_str(source, "chart", NULL),
        .revision = sl_or(sl_field_str(source, "targetRevision", NULL), "*"),
        .path = path_to(p->arena, source),
    };
    rule.name = chart_name(p->arena, rule.url, rule.chart);
    sl_field *asked = rule.name ? setting(p, rule.name, "chart-version") : NULL;
    if (!asked || !asked->value)
        return;

    SL_EACH (other, policy->rules) {
        if (sl_equal(other->name, rule.name))
            sl_field_fail(source, "is a second chart named %s, and only one can be followed",
                          rule.name);
        else if (setting(p, other->name, "chart-version")->value == asked->value)
            sl_field_fail(asked, "there are several charts: name one, as in %s.chart-version",
                          rule.name);
    }
    check_source(p, source, &rule);
    parse_filters(p, &rule);
    parse_pull_secret(p, &rule);
    *SL_PUSH(p->arena, policy->rules) = rule;
}

int sl_chart_policy_parse(sl_arena *arena, json_t *object, sl_chart_policy *ret, sl_error *err)
{
    sl_field *root = sl_field_root(arena, object);
    parser p = {arena, object, sl_field_at(sl_field_at(root, "metadata"), "annotations")};
    if (sl_chart_owner(object))
        sl_field_fail(p.annotations,
                      "ApplicationSet %s would undo an update of this Application: annotate the "
                      "set itself, not its template",
                      sl_chart_owner(object));

    sl_field *spec = sl_field_at(root, "spec");
    if (sl_json_at(spec->value, "template"))
        spec = sl_field_at(sl_field_at(spec, "template"), "spec");
    sl_chart_policy policy = {
        .spec = spec->value,
        .min_age_ms = sl_field_duration(p.annotations, MIN_AGE, 0),
        .max_wait_ms = sl_field_duration(p.annotations, MAX_WAIT, SL_HOUR),
        .git = parse_git(&p),
    };

    sl_field *sources = sl_field_at(spec, "sources");
    size_t count = sl_field_count(sources);
    for (size_t i = 0; i < count; i++)
        parse_source(&p, sl_field_item(sources, i), &policy);
    if (count == 0)
        parse_source(&p, sl_field_at(spec, "source"), &policy);
    refuse_unknown_annotations(&p, &policy);

    *ret = policy;
    return sl_field_check(root, err);
}

int sl_chart_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    if (sl_chart_is_followed(sl_json_at(object, "spec", "template")))
        return sl_error_set(err, -EINVAL,
                            "spec.template.metadata.annotations: chart-version belongs on the "
                            "ApplicationSet itself, not on its template");
    sl_chart_policy policy;
    return sl_chart_is_followed(object) ? sl_chart_policy_parse(arena, object, &policy, err) : 0;
}
