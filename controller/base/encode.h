/* encode.h: base64, hex, percent-encoding and hashes. Returned strings are the caller's to free. */
#pragma once

#include <stddef.h>
#include <stdint.h>

char *sl_base64_encode(const void *bytes, size_t length);
/* In the alphabet for URLs, without padding. */
char *sl_base64url_encode(const void *bytes, size_t length);
/* Skips white space. NULL if text is NULL or not base64. ret_length may be NULL. */
char *sl_base64_decode(const char *text, size_t *ret_length);

/* In lower case. */
char *sl_hex_encode(const void *bytes, size_t length);

/* Safe as one path segment or one query value. */
char *sl_url_escape(const char *text);
/* A % that two hexadecimal digits do not follow is left as it is. */
char *sl_url_unescape(const char *text, size_t length);

/* Returned by value, so sl_sha256(...).hex can be used within an expression. */
typedef struct sl_digest {
    char hex[65];
} sl_digest;
sl_digest sl_sha256(const void *bytes, size_t length);

/* FNV-1a, for tables. Chain calls by passing one's result as the next one's seed. */
#define SL_HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t sl_hash(uint64_t seed, const char *text);
