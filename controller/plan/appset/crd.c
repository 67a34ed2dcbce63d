#include "plan/appset/crd.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/release/snapshot.h"

#define CRD_NAME "applicationsets.argoproj.io"
#define SETTLE_MS (10 * SL_SECOND)

/* Whether a schema keeps the field at this path. "*" stands for a list's elements. */
static bool keeps(const json_t *schema, const char *const *path)
{
    for (; schema && *path; path++) {
        const json_t *inner = sl_equal(*path, "*") ? sl_json_at(schema, "items")
                                                   : sl_json_at(schema, "properties", *path);
        if (!inner && sl_json_bool(schema, "x-kubernetes-preserve-unknown-fields"))
            return true;
        schema = inner;
    }
    return schema != NULL;
}

static bool keeps_our_fields(const json_t *crd)
{
    const json_t *version = sl_json_find(sl_json_at(crd, "spec", "versions"), "name", "v1alpha1");
    const json_t *schema = sl_json_at(version, "schema", "openAPIV3Schema");
    return keeps(schema, SL_STRINGS("spec", "strategy", "rollingSync", "steps", "*", "gates")) &&
           keeps(schema, SL_STRINGS("spec", "strategy", "rollingUpdate", "steps", "*", "gates")) &&
           keeps(schema, SL_STRINGS("spec", "strategy", "onFailure")) &&
           keeps(schema, SL_STRINGS("status", "release"));
}

typedef struct crd_finding {
    uint64_t version; /* of the CRD that was inspected */
    bool is_ours;
    bool was_foreign;      /* and Sluice's has not been seen since */
    int64_t settled_at_ms; /* when Sluice's has been there for long enough after that */
} crd_finding;

SL_MEMO_SLOT(kept_finding, crd_finding, NULL)

/* The cache has only a CRD's metadata, so the schema is fetched once for each version. */
static int inspect(sl_pass *pass, const sl_object *crd, crd_finding *finding, appset_errors *errors)
{
    if (finding->version == crd->version)
        return 0;
    const char *version = sl_sprintf(pass, "%" PRIu64, crd->version);
    sl_request get = {SL_GET, crd->ref,
                      .query = sl_pack(pass, "{s:s}", "resourceVersion", version)};
    const sl_reply *reply = sl_lookup_cluster(pass, get, 0);
    if (!reply)
        return -EINPROGRESS;
    if (reply->code < 0) {
        appset_set_error(errors, APPSET_ERROR_CRD, "cannot read the CRD " CRD_NAME ": %s",
                         reply->error);
        return reply->code;
    }
    finding->version = crd->version;
    finding->is_ours = keeps_our_fields(reply->body);
    return 0;
}

/* For some seconds after a CRD is replaced, open watches still drop what the old one did. The
 * status write that ends this wait brings a whole copy of the set back into the cache. */
static int wait_until_settled(sl_pass *pass, crd_finding *finding, appset_errors *errors)
{
    if (finding->was_foreign)
        finding->settled_at_ms = pass->now_ms + SETTLE_MS;
    finding->was_foreign = false;
    if (sl_wait_until(pass, finding->settled_at_ms))
        return 0;
    appset_set_error(errors, APPSET_ERROR_CRD, "waiting for the API server to take up the new CRD");
    return -EAGAIN;
}

int appset_check_crd(sl_pass *pass, appset_errors *errors)
{
    /* Where CRDs may not be read, nothing is synced under a foreign one either: it drops
     * status.release too, and a release starts only once it has been read back from there. */
    sl_ref ref = {.kind = &sl_kind_crd, .name = CRD_NAME};
    const sl_object *crd = sl_unwatchable(pass, ref) ? NULL : sl_get(pass, ref);
    if (!crd)
        return 0;

    crd_finding *finding = kept_finding(pass);
    int r = inspect(pass, crd, finding, errors);
    if (r < 0)
        return r;
    if (finding->is_ours)
        return wait_until_settled(pass, finding, errors);
    finding->was_foreign = true;
    appset_set_error(errors, APPSET_ERROR_CRD,
                     "the installed CRD " CRD_NAME " drops gates, onFailure and status.release, "
                     "as Argo CD's does, so nothing is synced. Install Sluice's with `sluice "
                     "install --crds applicationsets | kubectl apply --server-side "
                     "--force-conflicts -f -`, then apply this set again");
    return -ENOTSUP;
}

static bool has_safeguards(const appset_strategy *strategy)
{
    SL_EACH (wave, strategy->waves)
        if (wave->gates.count > 0)
            return true;
    return strategy->rolls_back;
}

/* Any write under the other CRD stores the set without its gates, and they do not come back with
 * ours. What gives it away is a snapshot that has outlived status.release. */
bool appset_check_nothing_dropped(sl_pass *pass, const appset_strategy *strategy,
                                  appset_errors *errors)
{
    if (strategy->waves.count == 0 || has_safeguards(strategy))
        return true;

    sl_strings ids = appset_snapshot_ids(pass);
    SL_EACH (id, ids) {
        const appset_snapshot *snapshot = appset_snapshot_find(pass, *id);
        if (!snapshot || !has_safeguards(&snapshot->strategy))
            continue;
        appset_set_error(
            errors, APPSET_ERROR_CRD,
            "spec.strategy: its gates and onFailure were dropped while another CRD was "
            "installed, so nothing is synced. Apply this set again; or to go on without "
            "them, delete the ControllerRevisions that it owns");
        return false;
    }
    return true;
}
