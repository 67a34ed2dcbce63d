#include "lang/artifact.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/address.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz0123456789._-"
#define MAX_TAG_LENGTH 128
#define TITLE "org.opencontainers.image.title"
#define MAX_NAMED 8

int sl_artifact_parse(sl_arena *arena, const char *text, sl_artifact *ret, sl_error *err)
{
    char *repository = sl_arena_strdup(arena, text);
    char *path = sl_skip_prefix(text, "oci://") ? strchr(repository + strlen("oci://"), '/') : NULL;
    if (!path)
        return sl_error_set(err, -EINVAL, "must read oci://HOST/PATH@sha256:DIGEST or :TAG");
    char *digest = path, *tag = path;
    strsep(&digest, "@");
    strsep(&tag, ":");
    const char *hex = sl_skip_prefix(digest, "sha256:");
    if (!sl_has_only(path, LOWER "/") || strstr(path, "..") || strstr(path, "//") ||
        sl_ends_with(path, "/"))
        return sl_error_set(err, -EINVAL,
                            "a path in a registry is lower-case letters, digits, \".\", \"_\" and "
                            "\"-\", with \"/\" between its parts");
    if (!tag && !digest)
        return sl_error_set(err, -EINVAL, "must end in @sha256:DIGEST or :TAG");
    if (digest && (!hex || sl_hex_length(hex) != 64 || hex[64]))
        return sl_error_set(err, -EINVAL, "a digest is sha256: and 64 lower-case hex digits");
    if (tag && (!*tag || !sl_has_only(tag, LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
                strchr(".-", *tag) || strlen(tag) > MAX_TAG_LENGTH))
        return sl_error_set(err, -EINVAL,
                            "a tag is up to %d letters, digits, \".\", \"_\" and \"-\"",
                            MAX_TAG_LENGTH);
    int r = sl_address_parse(arena, repository, &(sl_address){0}, err);
    if (r == 0)
        *ret = (sl_artifact){repository, tag, digest};
    return r;
}

int sl_artifact_for_platform(sl_arena *arena, const json_t *index, const char *architecture,
                             const char **ret, sl_error *err)
{
    const char *wanted = sl_arena_format(arena, "linux/%s", architecture);
    const json_t *neutral = NULL;
    size_t neutrals = 0;
    sl_strings others = {0};
    SL_JSON_EACH (manifest, sl_json_at(index, "manifests")) {
        const json_t *platform = sl_json_at(manifest, "platform");
        const char *name =
            sl_arena_format(arena, "%.20s/%.20s", sl_or(sl_json_str(platform, "os"), ""),
                            sl_or(sl_json_str(platform, "architecture"), ""));
        if (sl_equal(name, wanted)) {
            *ret = sl_json_str(manifest, "digest");
            return 0;
        }
        *SL_PUSH(arena, others) = platform ? name : "no platform";
        neutral = platform ? neutral : manifest;
        neutrals += !platform;
    }
    if (neutrals != 1)
        return sl_error_set(err, -ENOEXEC, "its index has nothing for %s, but only: %s", wanted,
                            sl_or(sl_join_some(arena, others, MAX_NAMED), "nothing"));
    *ret = sl_json_str(neutral, "digest");
    return 0;
}

int sl_artifact_layer(sl_arena *arena, const json_t *manifest, const char *name, const json_t **ret,
                      sl_error *err)
{
    const json_t *layers = sl_json_at(manifest, "layers");
    if (!json_array_size(layers))
        return sl_error_set(err, -EBADMSG, "it is not an artifact with a layer");
    if (sl_skip_prefix(sl_json_str(manifest, "config", "mediaType"), "application/vnd.cncf.helm."))
        return sl_error_set(err, -EBADMSG, "it is a Helm chart, and not a program");

    sl_strings titles = {0};
    SL_JSON_EACH (layer, layers) {
        const char *title = sl_or(sl_json_str(layer, "annotations", TITLE), "(no title)");
        if (json_array_size(layers) == 1 ||
            sl_one_of(basename(title), SL_STRINGS(name, "plugin"))) {
            *ret = layer;
            return 0;
        }
        *SL_PUSH(arena, titles) = sl_arena_clip(arena, title, 64);
    }
    return sl_error_set(err, -EBADMSG,
                        "it has several layers (%s): push the program alone, or name its file "
                        "\"%s\" or \"plugin\"",
                        sl_join_some(arena, titles, MAX_NAMED), name);
}
