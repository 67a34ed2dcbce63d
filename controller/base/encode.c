#include "base/encode.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"

char *sl_base64_encode(const void *bytes, size_t length)
{
    char *text = sl_alloc((length + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)length);
    return text;
}

char *sl_base64url_encode(const void *bytes, size_t length)
{
    char *text = sl_base64_encode(bytes, length);
    text[strcspn(text, "=")] = '\0';
    for (char *c = text; (c = strpbrk(c, "+/"));)
        *c = *c == '+' ? '-' : '_';
    return text;
}

char *sl_base64_decode(const char *text, size_t *ret_length)
{
    if (!text)
        return NULL;
    SL_AUTO_BUF dense = {0};
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            sl_buf_putc(&dense, *text);

    /* OpenSSL accepts "=" anywhere and decodes it as zeros, so padding is checked here. */
    const char *digits = sl_buf_text(&dense);
    size_t padding = dense.length - strcspn(digits, "=");
    if (padding > 2 || strspn(digits + dense.length - padding, "=") != padding)
        return NULL;

    char *bytes = sl_alloc(dense.length + 1);
    int length =
        EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)digits, (int)dense.length);
    if (length < (int)padding) {
        free(bytes);
        return NULL;
    }
    bytes[(size_t)length - padding] = '\0';
    if (ret_length)
        *ret_length = (size_t)length - padding;
    return bytes;
}

char *sl_url_escape(const char *text)
{
    sl_buf out = {0};
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            sl_buf_putc(&out, *text);
        else
            sl_buf_printf(&out, "%%%02X", (unsigned char)*text);
    }
    return sl_buf_take(&out);
}

char *sl_url_unescape(const char *text, size_t length)
{
    char *copy = sl_strndup(text, length), *out = copy;
    for (const char *in = copy; *in; in++) {
        if (*in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return copy;
}

static char *write_hex(const unsigned char *bytes, size_t length, char *out)
{
    for (size_t i = 0; i < length; i++) {
        out[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        out[2 * i + 1] = "0123456789abcdef"[bytes[i] & 0xf];
    }
    return out;
}

char *sl_hex_encode(const void *bytes, size_t length)
{
    return write_hex(bytes, length, sl_alloc(2 * length + 1));
}

sl_digest sl_sha256(const void *bytes, size_t length)
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256(bytes, length, sum);

    sl_digest digest = {0};
    write_hex(sum, sizeof sum, digest.hex);
    return digest;
}

uint64_t sl_hash(uint64_t seed, const char *text)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    for (; text && *text; text++)
        seed = (seed ^ (unsigned char)*text) * prime;
    /* Marks the end, so that "ab", "c" and "a", "bc" differ. */
    return (seed ^ 0xff) * prime;
}
