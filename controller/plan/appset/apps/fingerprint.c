#include "plan/appset/apps/fingerprint.h"

#include "base/json.h"
#include "base/text.h"
#include "plan/source/normal_form.h"

uint64_t appset_hash(const json_t *value)
{
    return sl_hash(SL_HASH_SEED, sl_json_digest(value).hex) | 1;
}

uint64_t appset_hash_spec(const json_t *value)
{
    json_auto_t *normalized = sl_normal_form(value);
    return appset_hash(normalized);
}

uint64_t appset_hash_sources(const json_t *holder)
{
    const json_t *sources = sl_sources_in(holder);
    return sources ? appset_hash_spec(sources) : 0;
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
