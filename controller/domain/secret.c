#include "domain/secret.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"

/* How long a rotated value may go on being used. */
#define MAX_AGE_MS SL_MINUTE

int sl_secret_read(sl_pass *pass, const char *name, const char *key, json_t *secrets,
                   const char **ret, sl_error *err)
{
    if (sl_empty(name) || sl_empty(key))
        return sl_error_set(err, -EINVAL, "secretKeyRef needs a name and a key");

    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_secret, name);
    const char *subject = sl_ref_text(pass->arena, ref);
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, ref}, MAX_AGE_MS);
    if (!reply)
        return sl_error_set(err, -EINPROGRESS, "reading %s", subject);
    if (reply->code == -ENOENT)
        return sl_error_set(err, -ENOENT, "%s does not exist", subject);
    if (reply->code < 0)
        return sl_error_set(err, reply->code, "cannot read %s: %s", subject, reply->error);

    size_t length = 0;
    const char *value =
        sl_arena_own(pass->arena, sl_base64_decode(sl_json_str(reply->body, "data", key), &length));
    if (!value)
        return sl_error_set(err, -ENOENT, "%s has no key \"%s\"", subject, key);
    if (strlen(value) != length || !sl_utf8_valid(value, length))
        return sl_error_set(err, -EINVAL, "key \"%s\" of %s is not text", key, subject);

    json_array_append_new(secrets, json_string(value));
    *ret = value;
    return 0;
}

typedef struct filler {
    sl_pass *pass;
    json_t *secrets;
    int code;
    sl_error *err;
} filler;

/* Goes on after an error, so that all the lookups start in one pass. A real error outranks a wait.
 */
static json_t *resolve(filler *f, const json_t *reference)
{
    const char *value = "";
    sl_error why;
    int r = sl_secret_read(f->pass, sl_json_str(reference, "name"), sl_json_str(reference, "key"),
                           f->secrets, &value, &why);
    if (r < 0 && (!f->code || f->code == -EINPROGRESS))
        f->code = sl_error_set(f->err, r, "%s", why.text);
    return json_string(value);
}

static json_t *fill(filler *f, json_t *value)
{
    const json_t *reference = sl_json_at(value, "secretKeyRef");
    if (reference && json_object_size(value) == 1)
        return resolve(f, reference);

    json_t *copy = json_copy(value);
    SL_JSON_EACH (item, value)
        json_array_set_new(copy, item_index, fill(f, item));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        json_object_set_new(copy, key, fill(f, member));
    return copy;
}

int sl_secret_fill(sl_pass *pass, json_t *config, json_t *secrets, json_t **ret, sl_error *err)
{
    filler f = {pass, secrets, .err = err};
    json_t *filled = sl_keep(pass, fill(&f, config));
    if (f.code == 0)
        *ret = filled;
    return f.code;
}
