#include "base/redact.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/secret_form.h"
#include "base/text.h"

#define CUT_MARK "..."
#define MIN_CUT_LENGTH 3
#define MAX_CUTS 8
/* A number that went through a double keeps about 15 digits. */
#define NUMBER_TOLERANCE 1e-14

/* ---- The forms of a secret. */

static void remember(json_t *forms, const char *form)
{
    if (sl_empty(form))
        return;
    SL_JSON_EACH (known, forms) {
        if (sl_equal(json_string_value(known), form)) {
            json_array_remove(forms, known_index);
            break;
        }
    }
    json_array_append_new(forms, json_string_nocheck(form));
    if (json_array_size(forms) > SL_REDACT_MAX_FORMS)
        json_array_remove(forms, 0);
}

static void remember_piece(json_t *forms, const char *piece)
{
    if (strlen(piece) >= SL_SECRET_MIN_PIECE)
        remember(forms, piece);
}

static void learn_secret(json_t *forms, const json_t *secret)
{
    SL_AUTO_ARENA arena = {0};
    sl_secret_forms known = sl_secret_forms_of(&arena, secret);
    SL_EACH (form, known)
        remember(forms, form->text);
}

void sl_redact_learn(json_t *forms, const json_t *secrets)
{
    SL_JSON_EACH (secret, secrets)
        learn_secret(forms, secret);
}

/* In "user:password@host", which is `length` bytes long. Returns the password's length. */
static size_t find_password(const char *authority, size_t length, const char **ret)
{
    const char *at = memrchr(authority, '@', length);
    const char *colon = at ? memchr(authority, ':', (size_t)(at - authority)) : NULL;
    *ret = colon ? colon + 1 : authority;
    return colon ? (size_t)(at - *ret) : 0;
}

static size_t find_url_password(const char *url, const char **ret)
{
    const char *authority = sl_or(sl_skip_prefix(url + strcspn(url, ":"), "://"), url);
    return find_password(authority, strlen(authority), ret);
}

const char *sl_url_password(sl_arena *arena, const char *url)
{
    const char *password = NULL;
    size_t length = find_url_password(sl_or(url, ""), &password);
    return length ? sl_arena_strndup(arena, password, length) : NULL;
}

static void learn_url_parts(json_t *forms, const json_t *secret)
{
    SL_AUTO_ARENA arena = {0};
    const char *url = sl_trim(sl_arena_strdup(&arena, sl_or(json_string_value(secret), "")));
    const char *rest = sl_skip_prefix(url + strcspn(url, ": \n"), "://");
    if (!rest)
        return;
    const char *path = rest + strcspn(rest, "/?#");
    const char *authority = sl_arena_strndup(&arena, rest, (size_t)(path - rest));
    const char *at = strrchr(authority, '@'), *host = at ? at + 1 : authority;
    size_t length = *host == '[' ? strcspn(host, "]") : strcspn(host, ":");

    /* A name with no dot, such as "prometheus", is an ordinary word outside of a URL. */
    const char *lead = memchr(host, '.', length) ? "" : "//";
    if (length > 0)
        remember(forms, sl_arena_format(&arena, "%s%.*s", lead, (int)length, host));
    /* What looks like a port may be the start of a password with a slash in it. */
    remember(forms, sl_url_password(&arena, !at && host[length] == ':' ? url : authority));
    remember_piece(forms, path);
    remember_piece(forms, sl_arena_strndup(&arena, path, strcspn(path, "?")));
}

void sl_redact_learn_url_parts(json_t *forms, const json_t *secrets)
{
    SL_JSON_EACH (secret, secrets)
        learn_url_parts(forms, secret);
}

/* ---- Hiding. Secrets may overlap, and replacing one after another would leave parts of them
 * showing. So each is first marked in a mask, and the text is rewritten once. */

typedef struct mask {
    sl_arena *arena;
    const char *text;
    bool *hidden; /* for each byte; NULL while none is */
} mask;

static void hide(mask *m, const char *start, size_t length)
{
    if (length == 0)
        return;
    if (!m->hidden)
        m->hidden = SL_NEW(m->arena, bool, strlen(m->text));
    memset(m->hidden + (start - m->text), true, length);
}

static const char *rewrite(const mask *m)
{
    if (!m->hidden)
        return m->text;
    sl_buf out = {0};
    for (size_t i = 0; m->text[i]; i++) {
        if (!m->hidden[i])
            sl_buf_putc(&out, m->text[i]);
        else if (i == 0 || !m->hidden[i - 1])
            sl_buf_puts(&out, SL_REDACTED);
    }
    return sl_arena_own(m->arena, sl_buf_take(&out));
}

static void hide_occurrences(mask *m, const json_t *secrets)
{
    SL_JSON_EACH (secret, secrets) {
        const char *value = sl_or(json_string_value(secret), "");
        size_t length = strlen(value);
        for (const char *at = m->text; length && (at = strstr(at, value)); at += length)
            hide(m, at, length);
    }
}

/* The length of the longest end of `left` with which `right` begins. */
static size_t overlap(const char *left, size_t left_length, const char *right, size_t right_length)
{
    size_t length = SL_MIN(left_length, right_length);
    while (length > 0 && memcmp(left + left_length - length, right, length) != 0)
        length--;
    return length;
}

static void hide_around_cuts(mask *m, const json_t *forms)
{
    const char *cut = m->text, *end = strchr(m->text, '\0');
    for (int cuts = 0; cuts < MAX_CUTS && (cut = strstr(cut, CUT_MARK)); cuts++) {
        const char *after = cut + strlen(CUT_MARK);
        SL_JSON_EACH (form, forms) {
            const char *value = json_string_value(form);
            size_t head = overlap(m->text, (size_t)(cut - m->text), value, strlen(value));
            size_t tail = overlap(value, strlen(value), after, (size_t)(end - after));
            hide(m, cut - head, head >= MIN_CUT_LENGTH ? head : 0);
            hide(m, after, tail >= MIN_CUT_LENGTH ? tail : 0);
        }
        cut = after;
    }
}

/* A JSON parser turns 424242424242424242424242 into 4.242424242424242e+23. */
static void hide_number(mask *m, const char *secret)
{
    char *end = NULL;
    double wanted = fabs(strtod(secret, &end));
    if (strlen(secret) < SL_SECRET_MIN_PIECE || end[strspn(end, " \r\n")] || !isnormal(wanted))
        return;
    for (const char *at = m->text; *at; at++) {
        if (!isdigit((unsigned char)*at))
            continue;
        if (fabs(strtod(at, &end) - wanted) <= wanted * NUMBER_TOLERANCE)
            hide(m, at, (size_t)(end - at));
        at = end - 1;
    }
}

/* Whether the text begins with "word:" and something that cannot be a port. */
static bool begins_with_login(const char *text)
{
    const char *colon = text + strcspn(text, ":[/ \t\n\"");
    if (*colon != ':')
        return false;
    size_t digits = strspn(colon + 1, SL_DIGITS);
    unsigned char next = (unsigned char)colon[1 + digits];
    return digits ? isalpha(next) : next && !isspace(next);
}

/* How far the part of a URL after "://" reaches in a message, as far as its login goes. A password
 * that was not escaped may hold a slash or a space, and then goes on to the next "@host". */
static size_t authority_length(const char *authority)
{
    const char *const delimiters = "/ \t\n\"";
    size_t length = strcspn(authority, delimiters);
    const char *at = authority + strcspn(authority, "@\n\"");
    if (*at != '@' || at < authority + length || !begins_with_login(authority))
        return length;
    return (size_t)(at - authority) + strcspn(at, delimiters);
}

static void hide_url_passwords(mask *m)
{
    for (const char *at = m->text; (at = strstr(at, "://"));) {
        at += strlen("://");
        const char *password = NULL;
        size_t length = find_password(at, authority_length(at), &password);
        hide(m, password, length);
    }
}

const char *sl_redact_url(sl_arena *arena, const char *url)
{
    mask m = {arena, url};
    const char *password = NULL;
    size_t length = url ? find_url_password(url, &password) : 0;
    hide(&m, password, length);
    return rewrite(&m);
}

const char *sl_redact(sl_arena *arena, const char *text, const json_t *secrets)
{
    mask m = {arena, text};
    if (text)
        hide_occurrences(&m, secrets);
    return rewrite(&m);
}

const char *sl_redact_message(sl_arena *arena, const char *text, const json_t *secrets)
{
    if (!text)
        return NULL;
    mask m = {arena, text};
    SL_JSON_EACH (secret, secrets) {
        json_auto_t *forms = json_array(); /* one list for all could overflow */
        learn_secret(forms, secret);
        learn_url_parts(forms, secret);
        hide_occurrences(&m, forms);
        hide_around_cuts(&m, forms);
        hide_number(&m, sl_or(json_string_value(secret), ""));
    }
    hide_url_passwords(&m);
    return rewrite(&m);
}

const char *sl_redact_fragment(sl_arena *arena, const char *text, const json_t *secrets)
{
    if (!text)
        return NULL;
    text = sl_redact(arena, text, secrets);
    size_t length = strlen(text), dropped = 0;
    SL_JSON_EACH (secret, secrets) {
        size_t part = overlap(text, length, json_string_value(secret), json_string_length(secret));
        dropped = SL_MAX(dropped, part);
    }
    return sl_arena_strndup(arena, text, length - dropped);
}

json_t *sl_redact_json(sl_arena *arena, json_t *value, const json_t *secrets)
{
    if (json_is_string(value)) {
        const char *text = json_string_value(value);
        const char *clean = sl_redact(arena, text, secrets);
        return clean == text ? value : sl_arena_json(arena, sl_json_text(clean));
    }
    if (json_array_size(secrets) == 0 || !(json_is_array(value) || json_is_object(value)))
        return value;

    json_t *copy = sl_arena_json(arena, json_is_array(value) ? json_array() : json_object());
    SL_JSON_EACH (item, value)
        json_array_append(copy, sl_redact_json(arena, item, secrets));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        json_object_set(copy, sl_redact(arena, key, secrets),
                        sl_redact_json(arena, member, secrets));
    return copy;
}
