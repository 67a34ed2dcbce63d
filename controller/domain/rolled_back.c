#include "domain/rolled_back.h"

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/named_version.h"

#define MAX_VERSIONS 20 /* in one refusal */

const char *sl_rolled_back_message(const json_t *object)
{
    const json_t *condition = sl_condition(object, SL_APPLICATION_ROLLED_BACK);
    return sl_json_str(condition ? condition : sl_condition(object, SL_ROLLOUT_ROLLED_BACK),
                       "message");
}

json_t *sl_rolled_back_read(sl_arena *arena, const json_t *object)
{
    json_t *record =
        sl_arena_json(arena, sl_json_load(sl_annotation(object, SL_ROLLED_BACK_ANNOTATION)));
    return json_is_object(record) ? record : sl_arena_pack(arena, "{}");
}

const char *sl_rolled_back_text(sl_arena *arena, const json_t *record)
{
    return json_object_size(record) ? sl_arena_own(arena, sl_json_dump(record)) : NULL;
}

static bool has_version(const json_t *versions, const json_t *wanted)
{
    SL_JSON_EACH (version, versions)
        if (sl_equal(sl_json_str(version, "repoURL"), sl_json_str(wanted, "repoURL")) &&
            sl_equal(sl_json_str(version, "chart"), sl_json_str(wanted, "chart")) &&
            sl_equal(sl_json_str(version, "revision"), sl_json_str(wanted, "revision")) &&
            (!sl_json_at(wanted, "application") ||
             sl_equal(sl_json_str(version, "application"), sl_json_str(wanted, "application"))))
            return true;
    return false;
}

/* Whether the release has each refused version of that Application; with NULL, of all. */
static bool has_all(sl_release_key release, const json_t *versions, const char *application)
{
    SL_JSON_EACH (version, versions)
        if ((!application || sl_equal(sl_json_str(version, "application"), application)) &&
            !has_version(release.versions, version))
            return false;
    return true;
}

static bool refuses(const json_t *entry, sl_release_key release)
{
    const json_t *versions = sl_json_at(entry, "versions");
    if (json_array_size(versions) == 0)
        return release.digest && sl_equal(sl_json_str(entry, "digest"), release.digest);
    SL_JSON_EACH (version, versions)
        if (has_all(release, versions, sl_json_str(version, "application")))
            return true;
    return false;
}

const json_t *sl_refused_find(const json_t *refused, sl_release_key release)
{
    SL_JSON_EACH (entry, refused)
        if (refuses(entry, release))
            return entry;
    return NULL;
}

json_t *sl_refused_without(sl_arena *arena, const json_t *refused, sl_release_key release)
{
    json_t *rest = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (entry, refused)
        if (!refuses(entry, release))
            json_array_append(rest, entry);
    return rest;
}

static bool is_chart(const json_t *version)
{
    return sl_json_at(version, "chart") ||
           sl_skip_prefix(sl_json_str(version, "repoURL"), "oci://");
}

static const char *name_of(sl_arena *arena, const json_t *version, bool by_application)
{
    return sl_arena_format(arena, "%s %s %s %s", sl_or(sl_json_str(version, "repoURL"), ""),
                           sl_or(sl_json_str(version, "chart"), ""),
                           sl_or(sl_json_str(version, "revision"), ""),
                           by_application ? sl_or(sl_json_str(version, "application"), "") : "");
}

/* The charts or the commits that `left` has, and `target` has nowhere or not in that Application.
 * An Application that is newer than the target does not go back, so what it has does not count. */
static json_t *brought_by(sl_arena *arena, sl_release_key left, sl_release_key target, bool charts,
                          bool by_application)
{
    json_t *known = sl_arena_pack(arena, "{}"), *brought = sl_arena_pack(arena, "[]");
    json_t *applications = sl_arena_pack(arena, "{}");
    SL_JSON_EACH (version, target.versions) {
        sl_json_set_bool(known, name_of(arena, version, by_application), true);
        sl_json_set_bool(applications, sl_or(sl_json_str(version, "application"), ""), true);
    }
    SL_JSON_EACH (version, left.versions) {
        const char *name = name_of(arena, version, by_application);
        const char *application = sl_json_str(version, "application");
        if (is_chart(version) != charts || sl_json_at(known, name) ||
            (application && !sl_json_at(applications, application)) ||
            json_array_size(brought) == MAX_VERSIONS)
            continue;
        sl_json_set_bool(known, name, true);
        json_t *copy = json_copy(version);
        if (!by_application)
            json_object_del(copy, "application");
        json_array_append_new(brought, copy);
    }
    return brought;
}

json_t *sl_refused_with(sl_arena *arena, const json_t *refused, sl_release_key left,
                        sl_release_key target)
{
    static const struct {
        bool charts, by_application;
    } differences[] = {{true, false}, {true, true}, {false, false}, {false, true}};
    json_t *entry = sl_arena_pack(arena, "{}");
    for (size_t i = 0; i < SL_COUNT(differences) && json_object_size(entry) == 0; i++)
        sl_json_set(
            entry, "versions",
            brought_by(arena, left, target, differences[i].charts, differences[i].by_application));
    if (json_object_size(entry) == 0)
        sl_json_set_str(entry, "digest", left.digest);

    json_t *longer = sl_refused_without(arena, refused, target);
    if (json_object_size(entry) && !refuses(entry, target) && !sl_refused_find(longer, left))
        json_array_append(longer, entry);
    while (json_array_size(longer) > SL_MAX_REFUSED_RELEASES)
        json_array_remove(longer, 0);
    return longer;
}

/* A digest tells people nothing, so the tag that it was asked for by stands in for it. */
static const char *version_text(sl_arena *arena, const json_t *version)
{
    const char *text = sl_or(sl_json_str(version, "revision"), "");
    if (sl_skip_prefix(text, "sha256:"))
        text = sl_or(sl_json_str(version, "targetRevision"), text);
    return sl_version_short(arena, text);
}

const char *sl_release_versions_text(sl_arena *arena, const json_t *versions)
{
    sl_strings texts = {0};
    SL_JSON_EACH (version, versions)
        if (!sl_contains(texts, version_text(arena, version)))
            *SL_PUSH(arena, texts) = version_text(arena, version);
    return sl_join(arena, texts, ", ");
}
