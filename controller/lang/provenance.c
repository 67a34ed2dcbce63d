#include "lang/provenance.h"

#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"

#define EXPORT_ADVICE "give what `gpg --export --armor` prints"
#define END_OF_DOCUMENT "\n...\n"

enum {
    SIGNATURE_PACKET = 2,
    SECRET_KEY_PACKET = 5,
    PUBLIC_KEY_PACKET = 6,
};

/* The type of the OpenPGP packet with which the bytes begin, or 0. See RFC 9580, section 4.2. */
static unsigned first_packet(sl_bytes bytes)
{
    unsigned header = bytes.length > 0 ? (unsigned char)*bytes.data : 0;
    if (!(header & 0x80U))
        return 0;
    return header & 0x40U ? header & 0x3FU : (header >> 2U) & 0x0FU;
}

/* GnuPG's own pubring.kbx. */
static bool is_keybox(sl_bytes file)
{
    return file.length > 12 && memcmp(file.data + 8, "KBXf", 4) == 0;
}

int sl_helm_keyring_read(sl_arena *arena, sl_bytes file, sl_bytes *ret, sl_error *err)
{
    if (first_packet(file) == PUBLIC_KEY_PACKET || is_keybox(file)) {
        *ret = file;
        return 0;
    }
    sl_armor_blocks blocks = {0};
    int r = 0;
    if (first_packet(file) == SECRET_KEY_PACKET)
        *SL_PUSH(arena, blocks) = (sl_armor_block){"PGP PRIVATE KEY BLOCK", file};
    else
        r = sl_armor_read(arena, file, &blocks, err);
    if (r < 0)
        return r;
    if (blocks.count == 0)
        return sl_error_set(err, -EINVAL, "has no OpenPGP key; " EXPORT_ADVICE);

    SL_AUTO_BUF packets = {0};
    SL_EACH (block, blocks) {
        if (strstr(block->label, "PRIVATE"))
            return sl_error_set(err, -EINVAL, "has a private key; " EXPORT_ADVICE);
        if (first_packet(block->content) != PUBLIC_KEY_PACKET)
            return sl_error_set(err, -EINVAL, "block %td is not an OpenPGP key; " EXPORT_ADVICE,
                                block - blocks.items + 1);
        sl_buf_append(&packets, block->content.data, block->content.length);
    }
    ret->length = packets.length;
    ret->data = sl_arena_own(arena, sl_buf_take(&packets));
    return 0;
}

/* Only a clear text is taken, since any other message may be compressed, and unpack to any size.
 * Helm 4 leaves out the armor's checksum, without which GnuPG 2.2 cannot find the end of a
 * signature whose base64 has no padding. */
const char *sl_provenance_for_gpgv(sl_arena *arena, const char *file)
{
    file = sl_skip_byte_order_mark(file);
    const char *end = strstr(file, "\n-----BEGIN PGP SIGNATURE-----");
    sl_armor_blocks blocks = {0};
    if (!sl_skip_prefix(file, "-----BEGIN PGP SIGNED MESSAGE-----") || !end ||
        sl_armor_read(arena, (sl_bytes){end, strlen(end)}, &blocks, NULL) < 0 ||
        blocks.count != 1 || first_packet(blocks.items[0].content) != SIGNATURE_PACKET)
        return NULL;
    return sl_arena_format(arena, "%.*s\n%s", (int)(end - file), file,
                           sl_armor_write(arena, &blocks.items[0]));
}

const char *sl_gpgv_failure(sl_arena *arena, const char *status)
{
    static const struct {
        const char *keyword, *reason;
    } bad_news[] = {
        {"BADSIG", "was changed after it was signed by the key"},
        {"EXPSIG", "has an expired signature by the key"},
        {"EXPKEYSIG", "is by an expired key,"},
        {"REVKEYSIG", "is by a revoked key,"},
        {"NO_PUBKEY", "is by another key,"},
    };
    bool good = false, unusable = false;
    sl_strings lines = sl_split(arena, status, '\n');
    SL_EACH (line, lines) {
        sl_strings words = sl_split(arena, sl_skip_prefix(*line, "[GNUPG:] "), ' ');
        if (words.count < 2)
            continue;
        const char *keyword = words.items[0], *key = words.items[1];
        for (size_t i = 0; i < SL_COUNT(bad_news); i++)
            if (sl_equal(keyword, bad_news[i].keyword))
                return sl_arena_format(arena, "%s %.*s", bad_news[i].reason,
                                       (int)SL_MIN(strspn(key, "0123456789ABCDEF"), 64), key);
        good |= sl_equal(keyword, "GOODSIG");
        unusable |= sl_equal(keyword, "ERRSIG");
    }
    if (unusable)
        return "has a signature that gpgv does not accept, such as one with SHA-1";
    return good ? NULL : "has no signature that gpgv can read";
}

static json_t *parse(sl_arena *arena, const char *text, size_t length)
{
    json_t *json = NULL;
    return sl_yaml_parse(text, length, &json, NULL) == 0 ? sl_arena_json(arena, json) : NULL;
}

/* The text is the chart's Chart.yaml, a line of three dots, and {files: {NAME: DIGEST}}. */
bool sl_provenance_read(sl_arena *arena, const char *text, sl_provenance *ret)
{
    text = sl_arena_own(arena, sl_replace_all(text, "\r\n", "\n"));
    const char *end = strstr(text, END_OF_DOCUMENT);
    if (!end)
        return false;
    const json_t *chart = parse(arena, text, (size_t)(end - text) + 1);
    const char *rest = end + strlen(END_OF_DOCUMENT), *file;
    sl_provenance found = {sl_json_str(chart, "name"), sl_json_str(chart, "version")};
    json_t *files = sl_json_at(parse(arena, rest, strlen(rest)), "files"), *digest;
    json_object_foreach (files, file, digest)
        if (json_is_string(digest))
            *SL_PUSH(arena, found.digests) = json_string_value(digest);
    *ret = found;
    return found.name && found.version && found.digests.count > 0;
}
