#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/cluster.h"
#include "plan/appset/generate/row.h"

/* Changes whenever a cluster Secret does. */
static const char *secrets_mark(sl_pass *pass)
{
    return sl_sprintf(pass, "%" PRIx64, sl_clusters_version(pass));
}

bool appset_clusters_unchanged(sl_pass *pass, const json_t *inputs)
{
    const char *mark = sl_json_str(inputs, "secrets");
    return !mark || sl_equal(mark, secrets_mark(pass));
}

static json_t *row_of(const appset_generation *generation, const sl_known_cluster *cluster)
{
    sl_arena *arena = generation->arena;
    const char *name = sl_or(cluster->name, "");
    json_t *row =
        sl_arena_pack(arena, "{s:o, s:s, s:o, s:o}", "name", sl_json_text(name), "nameNormalized",
                      appset_normalized(arena, name), "server", sl_json_text(cluster->server),
                      "project", sl_json_text(cluster->project));
    if (cluster->metadata) {
        json_t *metadata = sl_json_ensure(row, "metadata");
        sl_json_set(metadata, "labels", sl_json_at(cluster->metadata, "labels"));
        /* kubectl's record of the Secret holds its credentials. */
        json_auto_t *annotations = json_copy(sl_json_at(cluster->metadata, "annotations"));
        json_object_del(annotations, SL_LAST_APPLIED);
        sl_json_set(metadata, "annotations", annotations);
    }
    return appset_rows_nest(generation) ? row : appset_row_flat(arena, row);
}

/* A cluster without a Secret has no labels, and only an empty selector takes it. */
static bool selected(const json_t *selector, const sl_known_cluster *cluster)
{
    if (cluster->metadata)
        return sl_selector_matches(selector, sl_json_at(cluster->metadata, "labels"));
    return json_object_size(sl_json_at(selector, "matchLabels")) == 0 &&
           json_array_size(sl_json_at(selector, "matchExpressions")) == 0;
}

int appset_generate_clusters(appset_generation *generation, sl_field *generator, json_t *rows,
                             sl_error *err)
{
    sl_pass *pass = generation->pass;
    if (!pass)
        return sl_error_set(err, -SL_EOFFLINE, "%s: needs a cluster", sl_field_path(generator));
    if (generation->clusters->count == 0) {
        sl_json_set_str(generation->inputs, "secrets", secrets_mark(pass));
        *generation->clusters = sl_clusters_list(pass);
    }

    json_t *found = sl_keep(pass, json_array());
    SL_EACH (cluster, *generation->clusters) {
        int r = appset_generator_spend(generation, generator, NULL, err);
        if (r < 0)
            return r;
        if (!selected(sl_json_at(generator->value, "selector"), cluster))
            continue;
        json_t *row = row_of(generation, cluster);
        r = appset_generator_spend(generation, generator, row, err);
        if (r == 0)
            r = appset_row_add_values(generation, generator, row, err);
        if (r < 0)
            return r;
        json_array_append(found, row);
    }
    if (sl_json_bool(generator->value, "flatList"))
        json_array_append_new(rows, json_pack("{s:O}", "clusters", found));
    else
        json_array_extend(rows, found);
    return 0;
}
