#include "domain/jobs.h"

#include "base/json.h"
#include "base/text.h"

bool sl_lookup_matches(const json_t *lookup, const char *api_version, const char *kind,
                       const char *namespace, const char *name)
{
    const char *wanted_namespace = sl_json_str(lookup, "namespace"),
               *wanted_name = sl_json_str(lookup, "name");
    /* As under Helm, the namespace is ignored for a cluster-scoped kind, and a list without one
     * takes in every namespace. */
    bool in_place = sl_empty(namespace) || sl_equal(namespace, wanted_namespace) ||
                    (!wanted_namespace && !wanted_name);
    return sl_equal(api_version, sl_json_str(lookup, "apiVersion")) &&
           sl_equal(kind, sl_json_str(lookup, "kind")) && in_place &&
           (!wanted_name || sl_equal(name, wanted_name));
}
