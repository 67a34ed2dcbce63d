#include "base/mask.h"

#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/secret_form.h"
#include "base/text.h"

#define MAX_UNMASKED_BYTES SL_MIB

/* A form of a secret as it stands in JSON text, and what stands in for it. */
typedef struct needle {
    const char *text, *tag;
    size_t length, rank;
} needle;

typedef SL_LIST(needle) needles;

static void add_needle(sl_arena *arena, needles *all, const char *name, const char *form,
                       const char *text, size_t length)
{
    needle added = {sl_arena_strndup(arena, text, length),
                    sl_arena_format(arena, "${%s:%s}", name, form), length, all->count};
    *SL_PUSH(arena, *all) = added;
}

static void add_secret(sl_arena *arena, needles *all, const char *name, const json_t *secret)
{
    sl_secret_forms forms = sl_secret_forms_of(arena, secret);
    for (size_t i = forms.count; i-- > 0;) {
        json_t *string = sl_arena_json(arena, sl_json_text(forms.items[i].text));
        const char *quoted = sl_arena_own(arena, sl_json_dump(string));
        add_needle(arena, all, name, forms.items[i].name, quoted + 1, strlen(quoted) - 2);
    }
    json_t *number = sl_arena_json(arena, sl_json_load(json_string_value(secret)));
    const char *digits = sl_arena_own(arena, sl_json_dump(number));
    if (json_is_number(number) && strlen(digits) >= SL_SECRET_MIN_PIECE)
        add_needle(arena, all, name, "number", digits, strlen(digits));
}

static needles needles_of(sl_arena *arena, sl_mask_secrets secrets)
{
    needles all = {0};
    SL_JSON_EACH (secret, secrets.listed)
        add_secret(arena, &all, sl_arena_format(arena, "%zu", secret_index), secret);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)secrets.variables, name, value)
        add_secret(arena, &all, sl_arena_format(arena, "env.%s", name), value);
    return all;
}

/* A short secret that overlaps a long one would leave most of that showing. */
static int longest_first(const void *left, const void *right)
{
    const needle *a = left, *b = right;
    if (a->length != b->length)
        return a->length > b->length ? -1 : 1;
    return a->rank < b->rank ? -1 : 1;
}

const char *sl_mask(sl_arena *arena, const json_t *value, sl_mask_secrets secrets)
{
    needles all = needles_of(arena, secrets);
    if (all.count == 0)
        return NULL;
    qsort(all.items, all.count, sizeof *all.items, longest_first);

    char *text = sl_arena_own(arena, sl_json_dump(value));
    size_t length = strlen(text);
    const needle **found = SL_NEW(arena, const needle *, length); /* by where it begins */
    bool any = false;
    SL_EACH (each, all)
        for (char *at = text; (at = strstr(at, each->text)); at += each->length) {
            found[at - text] = each;
            memset(at, '\n', each->length); /* which compact JSON never has */
            any = true;
        }
    if (!any)
        return NULL;

    sl_buf out = {0};
    for (size_t i = 0; i < length; i += found[i] ? found[i]->length : 1) {
        if (found[i])
            sl_buf_puts(&out, found[i]->tag);
        else if (text[i] == '$')
            sl_buf_puts(&out, "$$");
        else
            sl_buf_putc(&out, text[i]);
    }
    return sl_arena_own(arena, sl_buf_take(&out));
}

static const needle *needle_tagged(needles all, const char *text)
{
    SL_EACH (each, all)
        if (sl_skip_prefix(text, each->tag))
            return each;
    return NULL;
}

json_t *sl_unmask(sl_arena *arena, const char *masked, sl_mask_secrets secrets)
{
    needles all = needles_of(arena, secrets);
    SL_AUTO_BUF out = {0};
    for (const char *at = sl_or(masked, ""); *at;) {
        if (*at != '$' || at[1] == '$') {
            sl_buf_putc(&out, *at);
            at += *at == '$' ? 2 : 1;
            continue;
        }
        const needle *secret = needle_tagged(all, at);
        if (!secret || out.length > MAX_UNMASKED_BYTES)
            return NULL;
        sl_buf_puts(&out, secret->text);
        at += strlen(secret->tag);
    }
    return sl_arena_json(arena, sl_json_load(sl_buf_text(&out)));
}

const char *sl_mask_first_variable(sl_arena *arena, const char *masked)
{
    for (const char *at = sl_or(masked, ""); (at = strchr(at, '$')) && at[1]; at += 2) {
        const char *name = sl_skip_prefix(at, "${env.");
        if (name)
            return sl_arena_strndup(arena, name, strcspn(name, ":"));
    }
    return NULL;
}
