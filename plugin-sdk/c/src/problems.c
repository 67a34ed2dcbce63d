/* What is wrong with a config. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "call.h"
#include "text.h"

#define MAX_PROBLEMS 100
#define MAX_KEY_BYTES 64 /* for a suggestion */

/* Takes over both strings. */
static void add_problem(sluice_call *call, char *field, char *message, bool unknown_key)
{
    if (json_array_size(call->problems) < MAX_PROBLEMS) {
        json_array_append_new(call->problems,
                              sluice__must(json_pack("{s:s, s:s, s:b}", "field", field, "message",
                                                     message, "unknown_key", unknown_key)));
        char *before = call->problems_text;
        call->problems_text = sluice__format("%s%s%s%s%s", before ? before : "", before ? "; " : "",
                                             field, *field ? ": " : "", message);
        free(before);
    }
    free(field);
    free(message);
}

void sluice_problem(sluice_call *call, const char *field, const char *format, ...)
{
    char *message = NULL;
    SLUICE__FORMAT_ARGUMENTS(message, format);
    add_problem(call, sluice__format("%s", field), message, false);
}

const char *sluice_problems(const sluice_call *call)
{
    return call->problems_text;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed, or swapped with their neighbour. */
static size_t edits(const char *a, size_t n, const char *b, size_t m)
{
    size_t rows[3][MAX_KEY_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= n; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t k = 0; k <= m; k++) {
            if (i == 0 || k == 0) {
                row[k] = i + k;
                continue;
            }
            row[k] =
                least(least(above[k], row[k - 1]) + 1, above[k - 1] + !same(a[i - 1], b[k - 1]));
            if (i > 1 && k > 1 && same(a[i - 1], b[k - 2]) && same(a[i - 2], b[k - 1]))
                row[k] = least(row[k], two_above[k - 2] + 1);
        }
    }
    return rows[n % 3][m];
}

/* A key is near if a third of its letters at most differ, or if one name begins the other. */
static const char *nearest(const char *key, const char *const *known)
{
    const char *best = NULL;
    size_t fewest = SIZE_MAX, n = strlen(key);
    for (; *known && n <= MAX_KEY_BYTES; known++) {
        size_t m = strlen(*known);
        if (m > MAX_KEY_BYTES)
            continue;
        size_t count = edits(key, n, *known, m);
        bool begins = least(n, m) >= 3 && strncasecmp(key, *known, least(n, m)) == 0;
        if ((count * 3 <= m || begins) && count < fewest) {
            best = *known;
            fewest = count;
        }
    }
    return best;
}

static bool is_known(const char *key, const char *const *known)
{
    while (*known && strcmp(*known, key) != 0)
        known++;
    return *known != NULL;
}

void sluice_refuse_unknown_keys(sluice_call *call, const char *field, const json_t *object,
                                const char *const *known)
{
    if (object && !json_is_null(object) && !json_is_object(object))
        sluice_problem(call, field, "must be an object");

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        if (is_known(key, known))
            continue;
        const char *meant = nearest(key, known);
        add_problem(call, sluice__format("%s%s%s", field, *field ? "." : "", key),
                    meant ? sluice__format("no such option (did you mean %s?)", meant)
                          : sluice__format("no such option"),
                    true);
    }
}

bool sluice_is_pending(const sluice_validation *validation, const char *field)
{
    for (size_t i = 0; i < json_array_size(validation->pending); i++) {
        const json_t *pending = json_array_get(validation->pending, i);
        size_t length = json_string_length(pending);
        if (json_is_string(pending) && strncmp(field, json_string_value(pending), length) == 0 &&
            (length == 0 || strchr(".[", field[length])))
            return true;
    }
    return false;
}
