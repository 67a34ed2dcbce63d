#include "engine/optional_kinds.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static const sl_ref all_crds = {.kind = &sl_kind_crd};

static bool is_crds(const sl_optional_kinds *kinds, const sl_table *table)
{
    return table == sl_store_find(sl_cache_store(kinds->cache), all_crds);
}

bool sl_optional_kinds_use(const sl_optional_kinds *kinds, const sl_table *table)
{
    SL_EACH (each, kinds->registrations)
        if (each->planner->optional &&
            (each->table == table || (sl_table_is_refused(each->table) && is_crds(kinds, table))))
            return true;
    return false;
}

void sl_optional_kinds_notice(sl_optional_kinds *kinds, const sl_table *table,
                              const sl_entry *entry)
{
    bool may_count = !entry || sl_equal(table->scope.kind->plural, sl_kind_crd.plural);
    kinds->changed |= may_count && sl_optional_kinds_use(kinds, table);
}

static bool lacks_crd(sl_cache *cache, const sl_kind *kind)
{
    const sl_table *crds = sl_cache_watch(cache, sl_store_table(sl_cache_store(cache), all_crds));
    sl_cache_set_retry(cache, crds, SL_RETRY_RARELY);
    SL_AUTO_FREE char *name =
        sl_format("%s.%.*s", kind->plural, (int)strcspn(kind->api_version, "/"), kind->api_version);
    return crds->state == SL_TABLE_READY && !sl_table_get(crds, NULL, name);
}

void sl_optional_kinds_review(sl_optional_kinds *kinds)
{
    kinds->changed = false;
    SL_EACH (each, kinds->registrations) {
        if (!each->planner->optional)
            continue;
        bool awaits_crd = kinds->may_watch_crds && sl_table_is_refused(each->table) &&
                          lacks_crd(kinds->cache, each->planner->kind);
        sl_cache_set_retry(kinds->cache, each->table,
                           awaits_crd ? SL_RETRY_NOT_YET : SL_RETRY_RARELY);
    }
}
