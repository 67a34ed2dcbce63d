#include "lang/helm_index.h"

#include "base/text.h"
#include "lang/yaml_walk.h"

typedef struct reading {
    sl_arena *arena;
    const char *chart;
    bool is_index, has_chart;
    sl_index_entry entry; /* the one being read */
    sl_index_entries entries;
} reading;

static void close_entry(reading *in)
{
    if (in->entry.version && in->entry.url)
        *SL_PUSH(in->arena, in->entries) = in->entry;
    in->entry = (sl_index_entry){0};
}

/* An entry is at entries.CHART[i], and its members one step below. */
static void visit(const sl_yaml_place *place, void *userdata)
{
    reading *in = userdata;
    if (place->depth < 1 || !sl_equal(place->steps[0].key, "entries"))
        return;
    in->is_index = true;
    if (place->depth < 2 || !sl_equal(place->steps[1].key, in->chart))
        return;
    in->has_chart = true;
    if (place->depth == 3)
        close_entry(in);
    if (place->depth < 4 || sl_empty(place->scalar))
        return;

    sl_index_entry *entry = &in->entry;
    const char *key = place->steps[3].key, *value = place->scalar;
    if (place->depth == 4 && sl_equal(key, "version"))
        entry->version = sl_arena_strdup(in->arena, value);
    else if (place->depth == 4 && sl_equal(key, "digest"))
        entry->digest =
            sl_arena_format(in->arena, "sha256:%s", sl_or(sl_skip_prefix(value, "sha256:"), value));
    else if (place->depth == 5 && sl_equal(key, "urls") && !entry->url)
        entry->url = sl_arena_strdup(in->arena, value);
}

int sl_helm_index_read(sl_arena *arena, const char *text, size_t length, const char *chart,
                       sl_index_entries *ret, sl_error *err)
{
    reading in = {arena, chart};
    int r = sl_yaml_walk(text, length, visit, &in, err);
    if (r < 0 && in.is_index)
        return sl_error_wrap(err, -EBADMSG, "index.yaml");
    if (!in.is_index)
        return sl_error_set(err, -EBADMSG,
                            "its index.yaml is not a Helm repository's; check the URL");
    if (!in.has_chart)
        return sl_error_set(err, -ENOENT, "its index.yaml has no chart of that name");

    close_entry(&in);
    *ret = in.entries;
    return 0;
}
