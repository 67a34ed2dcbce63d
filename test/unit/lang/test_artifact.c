#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/artifact.h"
#include "support/check.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TITLED(title)                                                                              \
    "{digest: '" title "', annotations: {org.opencontainers.image.title: '" title "'}}"
#define FOR(os, cpu) "{digest: " os "-" cpu ", platform: {os: " os ", architecture: " cpu "}}"

static const struct location_row {
    const char *name, *text;
    sl_artifact want;
    const char *error;
} locations[] = {
    {"a tag", "oci://host:5000/a/b:V1.2_rc", {"oci://host:5000/a/b", "V1.2_rc"}},
    {"a digest", "oci://host/a@" DIGEST, {"oci://host/a", NULL, DIGEST}},
    {"both, and a login", "oci://u:p@host/a:v1@" DIGEST, {"oci://u:p@host/a", "v1", DIGEST}},
    {"neither", "oci://host:5000/a", .error = "must end in @sha256:DIGEST or :TAG"},
    {"no path", "oci://host:5000", .error = "must read oci://HOST/PATH"},
    {"a short digest", "oci://host/a@sha256:0123", .error = "64 lower-case hex digits"},
    {"an empty tag", "oci://host/a:", .error = "a tag is"},
    {"a tag that is a path", "oci://host/a:../b", .error = "a tag is"},
    {"a path in upper case", "oci://host/Acme:v1", .error = "lower-case"},
    {"a path that climbs", "oci://host/a/../b:v1", .error = "lower-case"},
};

static void check_location(void **state)
{
    const struct location_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_artifact got = {0};
    sl_error err = {""};
    assert_int_equal(sl_artifact_parse(&arena, row->text, &got, &err), row->error ? -EINVAL : 0);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_true(sl_equal(got.repository, row->want.repository));
    assert_true(sl_equal(got.tag, row->want.tag) && sl_equal(got.digest, row->want.digest));
}

static const struct manifest_row {
    const char *name, *manifest, *want; /* a digest, or a part of the error */
} manifests[] = {
    {"our platform",
     "manifests: [{digest: any}, " FOR("darwin", "arm64") ", " FOR("linux", "arm64") "]",
     "linux-arm64"},
    {"no platform", "manifests: [" FOR("linux", "s390x") ", {digest: neutral}]", "neutral"},
    {"other platforms", "manifests: [" FOR("linux", "amd64") "]",
     "nothing for linux/arm64, but only: linux/amd64"},
    {"two for no platform", "manifests: [{digest: a}, {digest: b}]", "no platform, no platform"},
    {"one layer", "layers: [{digest: the-one}]", "the-one"},
    {"the layer with its name", "layers: [" TITLED("LICENSE") ", " TITLED("bin/check") "]",
     "bin/check"},
    {"several layers", "layers: [" TITLED("a") ", {}]", "several layers (a, (no title))"},
    {"no layer", "layers: []", "not an artifact with a layer"},
    {"a chart", "{config: {mediaType: application/vnd.cncf.helm.config.v1+json}, layers: [{}]}",
     "a Helm chart"},
};

static void check_manifest(void **state)
{
    const struct manifest_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *manifest = yaml(row->manifest);
    const json_t *layer = NULL;
    const char *digest = NULL;
    sl_error err = {""};
    int r = sl_json_at(manifest, "manifests")
                ? sl_artifact_for_platform(&arena, manifest, "arm64", &digest, &err)
                : sl_artifact_layer(&arena, manifest, "check", &layer, &err);
    if (r == 0)
        assert_string_equal(sl_or(digest, sl_json_str(layer, "digest")), row->want);
    else if (strchr(row->want, ' '))
        assert_contains(err.text, row->want);
    else
        fail_msg("%s", err.text);
}

int main(void)
{
    return RUN_ROWS(locations, check_location) + RUN_ROWS(manifests, check_manifest);
}
