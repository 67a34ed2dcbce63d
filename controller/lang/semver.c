#include "lang/semver.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define IDENTIFIER SL_DIGITS "-ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define SPACE " \t\r\n\f"
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* ---- Versions. Each scan_ function returns the text after what it read, or NULL. */

static const char *scan_number(const char *text, uint64_t *ret)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    uint64_t number = 0;
    for (; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *text - '0', &number))
            return NULL;
    *ret = number;
    return text;
}

/* `text` is at the "-" or "+" that comes before them. */
static const char *scan_identifiers(const char *text)
{
    bool prerelease = *text == '-';
    do {
        size_t length = strspn(++text, IDENTIFIER);
        bool padded = length > 1 && *text == '0' && strspn(text, SL_DIGITS) == length;
        if (length == 0 || (prerelease && padded))
            return NULL;
        text += length;
    } while (*text == '.');
    return text;
}

/* A wildcard ends the parts that count as given, so "1.x.3" is "1". */
static const char *scan_version(const char *text, bool wildcards, sl_semver *ret)
{
    *ret = (sl_semver){0};
    text += *text == 'v';
    for (int i = 0; i == 0 || (i < 3 && *text == '.'); i++) {
        text += i > 0;
        uint64_t number = 0;
        if (wildcards && *text && strchr("xX*", *text))
            text++;
        else if (!(text = scan_number(text, &number)))
            return NULL;
        else if (ret->given == i)
            ret->parts[ret->given++] = number;
    }
    if (*text == '-') {
        ret->pre = text + 1;
        if (!(text = scan_identifiers(text)))
            return NULL;
        ret->pre_length = (size_t)(text - ret->pre);
    }
    return *text == '+' ? scan_identifiers(text) : text;
}

bool sl_semver_parse(const char *text, sl_semver *ret)
{
    const char *end = text ? scan_version(text, false, ret) : NULL;
    return end && !*end && end - text <= SL_SEMVER_MAX_BYTES;
}

/* Numbers come before words, and have no leading zeros, so the longer is the larger. */
static int compare_identifiers(const char *a, size_t a_length, const char *b, size_t b_length)
{
    bool a_number = strspn(a, SL_DIGITS) == a_length, b_number = strspn(b, SL_DIGITS) == b_length;
    if (a_number != b_number)
        return a_number ? -1 : 1;
    int order = a_number && a_length != b_length ? 0 : memcmp(a, b, SL_MIN(a_length, b_length));
    return order ? order : ORDER(a_length, b_length);
}

static int compare_prereleases(const sl_semver *a, const sl_semver *b)
{
    if (!a->pre_length || !b->pre_length)
        return ORDER(b->pre_length, a->pre_length);
    for (const char *x = a->pre, *y = b->pre;; x++, y++) {
        size_t x_length = strspn(x, IDENTIFIER), y_length = strspn(y, IDENTIFIER);
        int order = compare_identifiers(x, x_length, y, y_length);
        x += x_length;
        y += y_length;
        if (order || *x != '.' || *y != '.')
            return order ? order : (*x == '.') - (*y == '.');
    }
}

static int compare_parts(const sl_semver *a, const sl_semver *b, int count)
{
    for (int i = 0; i < count; i++)
        if (a->parts[i] != b->parts[i])
            return ORDER(a->parts[i], b->parts[i]);
    return 0;
}

int sl_semver_compare(const sl_semver *a, const sl_semver *b)
{
    int order = compare_parts(a, b, 3);
    return order ? order : compare_prereleases(a, b);
}

typedef struct spelling {
    const char *text;
    sl_semver version;
} spelling;

static int newest_first(const void *left, const void *right)
{
    const spelling *a = left, *b = right;
    int order = sl_semver_compare(&b->version, &a->version);
    if (!order)
        order = b->version.given - a->version.given;
    if (!order)
        order = (*a->text == 'v') - (*b->text == 'v');
    return order ? order : strverscmp(b->text, a->text);
}

sl_strings sl_semver_sort(sl_arena *arena, sl_strings texts)
{
    spelling *all = SL_NEW(arena, spelling, texts.count + 1);
    size_t count = 0;
    SL_EACH (text, texts)
        if (sl_semver_parse(*text, &all[count].version))
            all[count++].text = *text;
    qsort(all, count, sizeof *all, newest_first);

    sl_strings sorted = {0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !sl_equal(all[i].text, all[i - 1].text))
            *SL_PUSH(arena, sorted) = all[i].text;
    return sorted;
}

/* ---- Constraints: alternatives, of which one must hold, each made of terms, which all must. */

typedef enum relation {
    EQUAL,
    UNEQUAL,
    ABOVE,
    BELOW,
    AT_LEAST,
    AT_MOST,
    TILDE,
    CARET,
} relation;

typedef struct term {
    relation relation;
    sl_semver bound;
} term;

typedef SL_LIST(term) alternative;

struct sl_constraint {
    SL_LIST(alternative) alternatives;
};

static const char *skip_space(const char *text)
{
    return text + strspn(text, SPACE);
}

static const char *scan_relation(const char *text, relation *ret)
{
    static const struct {
        const char *sign;
        relation relation;
    } signs[] = {{"!=", UNEQUAL}, {">=", AT_LEAST}, {"=>", AT_LEAST}, {"<=", AT_MOST},
                 {"=<", AT_MOST}, {"~>", TILDE},    {"~", TILDE},     {"^", CARET},
                 {">", ABOVE},    {"<", BELOW},     {"=", EQUAL}};
    *ret = EQUAL;
    for (size_t i = 0; i < SL_COUNT(signs); i++) {
        const char *rest = sl_skip_prefix(text, signs[i].sign);
        if (rest) {
            *ret = signs[i].relation;
            return skip_space(rest);
        }
    }
    return text;
}

/* One term, or the two that "LOW - HIGH" stands for. */
static const char *scan_terms(sl_arena *arena, const char *text, alternative *terms)
{
    term first;
    const char *bound = scan_relation(text, &first.relation);
    const char *end = scan_version(bound, true, &first.bound);
    if (!end)
        return NULL;

    const char *dash = skip_space(end);
    if (bound == text && dash > end && *dash == '-' && skip_space(dash + 1) > dash + 1) {
        term high = {.relation = AT_MOST};
        first.relation = AT_LEAST;
        end = scan_version(skip_space(dash + 1), true, &high.bound);
        *SL_PUSH(arena, *terms) = high;
    }
    *SL_PUSH(arena, *terms) = first;
    return end;
}

int sl_constraint_parse(sl_arena *arena, const char *text, const sl_constraint **ret, sl_error *err)
{
    text = sl_arena_strdup(arena, sl_or(text, ""));
    if (strlen(text) > SL_CONSTRAINT_MAX_BYTES)
        return sl_error_set(err, -EINVAL, "a version constraint may have at most %d bytes",
                            SL_CONSTRAINT_MAX_BYTES);

    sl_constraint *constraint = SL_NEW(arena, sl_constraint, 1);
    alternative terms = {0};
    for (const char *end, *at = text; (end = scan_terms(arena, skip_space(at), &terms));) {
        at = skip_space(end);
        if (!*at || sl_skip_prefix(at, "||")) {
            *SL_PUSH(arena, constraint->alternatives) = terms;
            terms = (alternative){0};
            if (!*at) {
                *ret = constraint;
                return 0;
            }
            at += 2;
        } else if (*at == ',') {
            at++;
        } else if (at == end) {
            break;
        }
    }
    return sl_error_set(err, -EINVAL,
                        "\"%s\" is not a version constraint such as ~1.2, ^1, 1.x or \">=1.2 <2\"",
                        text);
}

/* How many leading parts a version must share with the bound of a "~" or "^". */
static int fixed_parts(const term *t)
{
    const sl_semver *bound = &t->bound;
    if (bound->given == 1)
        return 1;
    if (t->relation == CARET)
        return bound->parts[0] ? 1 : bound->parts[1] || bound->given == 2 ? 2 : 3;
    bool zero = !bound->parts[0] && !bound->parts[1] && !bound->parts[2];
    return zero && bound->given != 2 ? 0 : 2;
}

static bool term_holds(const term *t, const sl_semver *version)
{
    int given = t->bound.given;
    int order = sl_semver_compare(version, &t->bound);
    /* A partial bound stands for its whole series: 1.2.9 is not above 1.2. */
    int series = given == 1 || given == 2 ? compare_parts(version, &t->bound, given) : order;

    switch (t->relation) {
    case UNEQUAL:
        return series != 0 || (given == 2 && compare_prereleases(version, &t->bound) != 0);
    case ABOVE:
        return series > 0;
    case BELOW:
        return order < 0;
    case AT_LEAST:
        return order >= 0;
    case AT_MOST:
        /* Helm reads "<=*" as "<=0.0". */
        return (given ? series : compare_parts(version, &t->bound, 2)) <= 0;
    default:
        if (t->relation == EQUAL && given == 3)
            return order == 0;
        return order >= 0 && compare_parts(version, &t->bound, fixed_parts(t)) == 0;
    }
}

static bool alternative_holds(const alternative *terms, const sl_semver *version)
{
    bool admitted = !version->pre_length;
    SL_EACH (t, *terms) {
        if (!term_holds(t, version))
            return false;
        admitted = admitted || t->bound.pre_length;
    }
    return admitted;
}

bool sl_constraint_allows(const sl_constraint *constraint, const sl_semver *version)
{
    SL_EACH (terms, constraint->alternatives)
        if (alternative_holds(terms, version))
            return true;
    return false;
}

const char *sl_constraint_first(const sl_constraint *constraint, sl_strings versions)
{
    sl_semver version;
    SL_EACH (text, versions)
        if (sl_semver_parse(*text, &version) && sl_constraint_allows(constraint, &version))
            return *text;
    return NULL;
}

const sl_constraint *sl_range_parse(sl_arena *arena, const char *revision)
{
    sl_semver version;
    const sl_constraint *range = NULL;
    if (!sl_semver_parse(revision, &version))
        sl_constraint_parse(arena, revision, &range, NULL);
    return range;
}
