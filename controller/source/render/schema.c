#include "source/render/schema.h"

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "io/walk.h"
#include "source/unpack.h"

#define SCHEMA "values.schema.json"
#define STANDARD_DIALECT "\\Ahttps?://json-schema\\.org/"
#define MAX_ARCHIVES 200

static bool leads_out(const char *key, const char *target)
{
    if (sl_empty(target))
        return false;
    if (sl_equal(key, "$schema"))
        return sl_regex_test(STANDARD_DIALECT, target, NULL) <= 0;
    return sl_one_of(key, SL_STRINGS("$ref", "$dynamicRef", "$recursiveRef")) && target[0] != '#';
}

static bool refers_out(json_t *value)
{
    SL_JSON_EACH (element, value)
        if (refers_out(element))
            return true;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (leads_out(key, json_string_value(member)) || refers_out(member))
            return true;
    return false;
}

static int check_schema(const char *path, sl_error *err)
{
    SL_AUTO_BUF file = {0};
    int r = sl_file_read(path, SL_YAML_MAX_BYTES, &file, err);
    if (r < 0 || file.length == 0)
        return r;
    size_t skipped =
        sl_skip_prefix(file.data, SL_BYTE_ORDER_MARK) ? sizeof SL_BYTE_ORDER_MARK - 1 : 0;
    json_auto_t *schema = NULL;
    r = sl_json_parse(file.data + skipped, file.length - skipped, &schema, err);
    return r < 0 ? r : refers_out(schema);
}

static int check_folder(const sl_tree *tree, const char *folder, int *archives, sl_error *err);

static int check_archive(const sl_tree *tree, const char *path, int *archives, sl_error *err)
{
    if (++*archives > MAX_ARCHIVES)
        return sl_error_set(err, -E2BIG, "there are more than %d packed subcharts", MAX_ARCHIVES);
    SL_AUTO_BUF archive = {0};
    SL_AUTO_FOLDER char *folder = NULL;
    int r = sl_file_read(path, SL_UNPACKED_MAX_BYTES, &archive, err);
    if (r == 0)
        r = sl_folder_make_unique(tree->scratch, &folder, err);
    if (r == 0)
        r = sl_chart_unpack(&archive, folder, err);
    return r < 0 ? r : check_folder(tree, folder, archives, err);
}

static bool is_packed_subchart(const FTSENT *entry)
{
    return sl_ends_with(entry->fts_name, ".tgz") &&
           (entry->fts_level == 1 || sl_equal(entry->fts_parent->fts_name, "charts"));
}

/* It follows links, as helm does. Errors name files from `folder` down. */
static int check_folder(const sl_tree *tree, const char *folder, int *archives, sl_error *err)
{
    SL_AUTO_WALK FTS *walk = sl_walk_open(folder, FTS_LOGICAL, sl_walk_by_name);
    if (!walk)
        return sl_error_errno(err, "%s", folder);

    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F)
            continue;
        if (sl_ends_with(entry->fts_name, SCHEMA))
            r = check_schema(entry->fts_path, err);
        else if (is_packed_subchart(entry))
            r = check_archive(tree, entry->fts_path, archives, err);
        if (r < 0)
            sl_error_prefix(err, "%s", sl_skip_prefix(entry->fts_path, folder) + 1);
    }
    return r;
}

int sl_schemas_lead_out(const sl_tree *tree, sl_error *err)
{
    int r = sl_tree_has(tree, tree->folder, SCHEMA)
                ? check_schema(sl_tree_join(tree, tree->folder, SCHEMA), err)
                : 0;
    if (r != 0)
        return r < 0 ? sl_error_wrap(err, r, SCHEMA) : r;
    int archives = 0;
    r = check_folder(tree, sl_tree_join(tree, tree->folder, "charts"), &archives, err);
    return r < 0 ? sl_error_wrap(err, r, "charts") : r;
}
