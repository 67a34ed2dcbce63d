#include "plan/appset/apps/fingerprint.h"

#include "base/json.h"
#include "base/text.h"

uint64_t appset_hash(const json_t *value)
{
    return sl_hash(SL_HASH_SEED, sl_json_digest(value).hex) | 1;
}

static bool is_empty(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

/* `automated: {}` and `enabled: false` mean something, and Helm's values are left as they are. */
static json_t *without_empties(json_t *value)
{
    if (json_is_array(value)) {
        json_t *array = json_array();
        SL_JSON_EACH (element, value)
            json_array_append_new(array, without_empties(element));
        return array;
    }
    if (!json_is_object(value))
        return json_incref(value);

    json_t *object = json_object(), *member;
    const char *key;
    json_object_foreach (value, key, member) {
        json_auto_t *kept =
            sl_equal(key, "valuesObject") ? json_incref(member) : without_empties(member);
        bool telling = !json_is_null(kept) && sl_one_of(key, SL_STRINGS("automated", "enabled"));
        if (telling || !is_empty(kept))
            json_object_set(object, key, kept);
    }
    return object;
}

uint64_t appset_hash_spec(const json_t *value)
{
    json_auto_t *normalized = without_empties((json_t *)value);
    return appset_hash(normalized);
}

uint64_t appset_hash_sources(const json_t *holder)
{
    const json_t *several = sl_json_at(holder, "sources");
    if (json_array_size(several) > 0)
        return appset_hash_spec(json_array_size(several) > 1 ? several
                                                             : json_array_get(several, 0));
    if (sl_empty(sl_json_str(holder, "source", "repoURL")))
        return 0;
    return appset_hash_spec(sl_json_at(holder, "source"));
}

appset_content appset_content_of(uint64_t sources, sl_revisions revisions)
{
    uint64_t ids = SL_HASH_SEED, digests = SL_HASH_SEED;
    bool any_digest = false;
    SL_EACH (revision, revisions) {
        ids = sl_hash(sl_hash(ids, revision->id), ",");
        digests = sl_hash(sl_hash(digests, sl_or(revision->digest, "")), ",");
        any_digest |= !sl_empty(revision->digest);
    }
    return (appset_content){sources, revisions.count ? ids : 0, any_digest ? digests : 0};
}

bool appset_content_is(appset_content have, appset_content want)
{
    return have.sources && have.sources == want.sources &&
           (!want.revisions || have.revisions == want.revisions) &&
           (!have.digests || !want.digests || have.digests == want.digests);
}
