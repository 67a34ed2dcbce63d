/* Argo CD's CRD has the same name as ours, and makes the API server drop gates without a word. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define CRD_NAME "applicationsets.argoproj.io"
#define MEMO "crd"
#define MEMO_SETTLED_AT "crdSettledAt"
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

/* The cache has only a CRD's metadata, so the schema is fetched once for each version. */
static const json_t *inspect(appset_run *run, const sl_object *crd)
{
    sl_pass *pass = run->pass;
    const char *version = sl_sprintf(pass, "%" PRIu64, crd->version);
    if (sl_equal(sl_json_str(pass->memo, MEMO, "version"), version))
        return sl_json_at(pass->memo, MEMO);

    sl_request get = {SL_GET, crd->ref,
                      .query = sl_pack(pass, "{s:s}", "resourceVersion", version)};
    const sl_reply *reply = sl_lookup_cluster(pass, get, 0);
    run->waiting |= !reply;
    if (reply && reply->code < 0)
        appset_set_error(run, "UnsupportedCRD", "cannot read the CRD " CRD_NAME ": %s",
                         reply->error);
    if (!reply || reply->code < 0)
        return NULL;
    json_object_set_new(
        pass->memo, MEMO,
        json_pack("{s:s, s:b}", "version", version, "ours", keeps_our_fields(reply->body)));
    return sl_json_at(pass->memo, MEMO);
}

/* For some seconds after a CRD is replaced, open watches still drop what the old one did. The
 * status write that ends this wait brings a whole copy of the set back into the cache. */
static bool has_settled(appset_run *run)
{
    sl_pass *pass = run->pass;
    if (sl_json_int(pass->memo, MEMO_SETTLED_AT) == SL_JSON_MAX_INT)
        sl_json_set_int(pass->memo, MEMO_SETTLED_AT, pass->now_ms + SETTLE_MS);
    if (sl_wait_until(pass, sl_json_int(pass->memo, MEMO_SETTLED_AT)))
        return true;
    appset_set_error(run, "UnsupportedCRD", "waiting for the API server to take up the new CRD");
    return false;
}

bool appset_check_crd(appset_run *run)
{
    /* Where CRDs may not be read, another's still syncs nothing: it drops status.release too, and a
     * release starts only once it has been read back from there. */
    sl_ref ref = {.kind = &sl_kind_crd, .name = CRD_NAME};
    const sl_object *crd = sl_unwatchable(run->pass, ref) ? NULL : sl_get(run->pass, ref);
    if (!crd)
        return true;

    const json_t *finding = inspect(run, crd);
    if (!finding)
        return false;
    if (sl_json_bool(finding, "ours"))
        return has_settled(run);
    sl_json_set_int(run->pass->memo, MEMO_SETTLED_AT, SL_JSON_MAX_INT);
    appset_set_error(run, "UnsupportedCRD",
                     "the installed CRD " CRD_NAME " drops gates, onFailure and status.release, "
                     "as Argo CD's does, so nothing is synced. Install Sluice's with `kubectl "
                     "apply --server-side --force-conflicts -f "
                     "controller/deploy/crds/applicationsets.yaml`, then apply this set again");
    return false;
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
bool appset_check_nothing_dropped(appset_run *run)
{
    if (run->release.phase != APPSET_PHASE_NONE || run->spec.strategy.waves.count == 0 ||
        has_safeguards(&run->spec.strategy))
        return true;

    sl_strings ids = appset_snapshot_ids(run->pass);
    SL_EACH (id, ids) {
        const appset_snapshot *snapshot = NULL;
        if (appset_snapshot_load(run->pass, *id, &snapshot, NULL) < 0 || !snapshot ||
            !has_safeguards(&snapshot->strategy))
            continue;
        appset_set_error(
            run, "UnsupportedCRD",
            "spec.strategy: its gates and onFailure were dropped while another CRD was "
            "installed, so nothing is synced. Apply this set again; or to go on without "
            "them, delete the ControllerRevisions that it owns");
        return false;
    }
    return true;
}
