/* Input: a plugin's oci:// location, or else an index or a manifest. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"
#include "lang/artifact.h"

void fuzz_one(fuzz_input *in)
{
    sl_artifact artifact = {0};
    sl_error err = {""};
    if (!fuzz_refused(sl_artifact_parse(in->arena, in->text, &artifact, &err), &err)) {
        /* Both go into the path of a request. */
        REQUIRE(artifact.tag || artifact.digest);
        REQUIRE(!strpbrk(sl_or(artifact.tag, ""), "/?#%"));
        REQUIRE(!strpbrk(sl_or(artifact.digest, ""), "/?#%"));
    }

    const json_t *manifest = sl_arena_json(in->arena, sl_json_load(in->text)), *layer = NULL;
    const char *digest = NULL;
    fuzz_refused(sl_artifact_for_platform(in->arena, manifest, "amd64", &digest, &err), &err);
    if (!fuzz_refused(sl_artifact_layer(in->arena, manifest, "check", &layer, &err), &err))
        REQUIRE(layer);
}
