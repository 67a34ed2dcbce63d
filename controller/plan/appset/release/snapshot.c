#include "plan/appset/release/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"

#define FORMAT 1
#define ID_LENGTH 10
#define MAX_PART_BYTES (512 * SL_KIB) /* etcd takes 1.5 MiB */

json_t *appset_record_new(sl_arena *arena, size_t wave, json_t *spec, sl_revisions revisions)
{
    json_t *record = sl_arena_pack(arena, "{s:O}", "spec", spec);
    json_t *list = sl_arena_json(arena, json_array());
    SL_EACH (revision, revisions) {
        json_t *item = json_pack("{s:s}", "id", revision->id);
        sl_json_set_str(item, "digest", revision->digest);
        sl_json_set_str(item, "version", revision->version);
        json_array_append_new(list, item);
    }
    sl_json_set(record, "revisions", list);
    sl_json_set_int(record, "step", wave == APPSET_NO_WAVE ? 0 : (int64_t)wave + 1);
    return record;
}

static sl_revisions revisions_in(sl_arena *arena, const json_t *record)
{
    sl_revisions revisions = {0};
    SL_JSON_EACH (item, sl_json_at(record, "revisions"))
        *SL_PUSH(arena, revisions) = (sl_revision){sl_or(sl_json_str(item, "id"), ""),
                                                   sl_or(sl_json_str(item, "digest"), ""),
                                                   sl_or(sl_json_str(item, "version"), "")};
    return revisions;
}

/* ---- Parsed snapshots, which the memo keeps for as long as they are used. */

typedef struct parsed_snapshot {
    sl_arena arena;
    json_t *strategy;
    appset_entries entries;
    bool used; /* since appset_snapshots_keep() was last called */
} parsed_snapshot;

static void parsed_free(void *value)
{
    parsed_snapshot *parsed = value;
    json_decref(parsed->strategy);
    sl_arena_done(&parsed->arena);
    free(parsed);
}

static void parsed_snapshots_done(void *map)
{
    sl_map_done(map, parsed_free);
}

SL_MEMO_SLOT(parsed_snapshots, sl_map, parsed_snapshots_done)

static appset_entry entry_of_record(sl_arena *arena, const char *name, const json_t *record)
{
    SL_AUTO_ARENA scratch = {0};
    const json_t *spec = sl_json_at(record, "spec");
    sl_revisions revisions = revisions_in(&scratch, record);
    sl_strings ids = {0};
    SL_EACH (revision, revisions)
        *SL_PUSH(&scratch, ids) = revision->id;

    int64_t step = sl_json_int(record, "step");
    return (appset_entry){
        .name = sl_arena_strdup(arena, name),
        .wave = step > 0 ? (size_t)step - 1 : APPSET_NO_WAVE,
        .spec = appset_hash_spec(spec),
        .destination_hash = appset_hash_spec(sl_json_at(spec, "destination")),
        .content = appset_content_of(appset_hash_sources(spec), revisions),
        .revisions = sl_arena_strdup(arena, sl_join(&scratch, ids, ",")),
        .record = sl_arena_strdup(arena, sl_arena_own(&scratch, sl_json_dump(record))),
    };
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const appset_entry *)a)->name, ((const appset_entry *)b)->name);
}

/* `parts` has the `data` of each part. The caller frees the result with parsed_free(). */
static parsed_snapshot *parse(const json_t *parts)
{
    parsed_snapshot *parsed = sl_alloc(sizeof *parsed);
    parsed->strategy = json_incref(sl_json_at(json_array_get(parts, 0), "strategy"));
    SL_JSON_EACH (data, parts) {
        json_t *records = sl_json_at(data, "applications"), *record;
        const char *name;
        json_object_foreach (records, name, record)
            if (json_is_object(record))
                *SL_PUSH(&parsed->arena, parsed->entries) =
                    entry_of_record(&parsed->arena, name, record);
    }
    if (parsed->entries.count > 1)
        qsort(parsed->entries.items, parsed->entries.count, sizeof(appset_entry), compare_entries);
    return parsed;
}

static const appset_snapshot *snapshot_of(sl_pass *pass, const char *id, parsed_snapshot *parsed)
{
    appset_snapshot *snapshot = SL_NEW(pass->arena, appset_snapshot, 1);
    json_t *strategy = sl_keep(pass, json_incref(parsed->strategy));
    *snapshot = (appset_snapshot){sl_arena_strdup(pass->arena, id),
                                  appset_strategy_parse(sl_field_root(pass->arena, strategy)),
                                  parsed->entries};
    parsed->used = true;
    return snapshot;
}

/* ---- ControllerRevisions. */

static const char *name_prefix(sl_pass *pass)
{
    return sl_sprintf(pass, "%.200s-", pass->self->ref.name);
}

static const char *part_name(sl_pass *pass, const char *id, size_t index)
{
    return sl_sprintf(pass, "%s%s-%zu", name_prefix(pass), id, index);
}

static const char *id_of(sl_pass *pass, const sl_object *part)
{
    return sl_sprintf(pass, "%.*s", ID_LENGTH,
                      sl_or(sl_skip_prefix(part->ref.name, name_prefix(pass)), ""));
}

static sl_objects all_parts(sl_pass *pass)
{
    return sl_owned_unparsed(pass, pass->self, &sl_kind_controller_revision);
}

static sl_object *find_part(sl_objects parts, const char *name)
{
    SL_EACH (part, parts)
        if (sl_equal(part->ref.name, name))
            return part;
    return NULL;
}

static json_t *split(sl_pass *pass, json_t *records)
{
    json_t *shares = sl_pack(pass, "[{}]"), *record;
    size_t bytes = 0;
    const char *name;
    json_object_foreach (records, name, record) {
        size_t size = strlen(name) + json_dumpb(record, NULL, 0, JSON_COMPACT);
        if (bytes > 0 && bytes + size > MAX_PART_BYTES) {
            json_array_append_new(shares, json_object());
            bytes = 0;
        }
        bytes += size;
        json_object_set(json_array_get(shares, json_array_size(shares) - 1), name, record);
    }
    return shares;
}

const appset_snapshot *appset_snapshot_make(sl_pass *pass, json_t *strategy, json_t *records)
{
    /* With the UID in it, a set that is made again never meets its predecessor's parts. */
    json_t *whole = sl_pack(pass, "[s, O, O]", pass->self->uid, strategy, records);
    const char *id = sl_sprintf(pass, "%.*s", ID_LENGTH, sl_json_digest(whole).hex);
    json_t *shares = split(pass, records), *all_data = sl_pack(pass, "[]");
    sl_objects parts = all_parts(pass);

    SL_JSON_EACH (share, shares) {
        json_t *data = sl_pack(pass, "{s:i, s:I, s:O, s:O}", "format", FORMAT, "parts",
                               (json_int_t)json_array_size(shares), "strategy", strategy,
                               "applications", share);
        json_array_append(all_data, data);
        const char *name = part_name(pass, id, share_index);
        if (find_part(parts, name))
            continue;
        json_t *part = sl_pack(pass, "{s:{s:s, s:s}, s:I, s:O}", "metadata", "name", name,
                               "namespace", pass->self->ref.namespace, "revision",
                               (json_int_t)sl_generation(pass->self->json), "data", data);
        sl_set_controller(part, pass->self->json);
        sl_create(pass, NULL, &sl_kind_controller_revision, part);
    }
    parsed_snapshot *parsed = parse(all_data);
    sl_arena_defer(pass->arena, parsed_free, parsed);
    return snapshot_of(pass, id, parsed);
}

/* Appends the `data` of each part to `all_data`. Returns -ENOENT if a part is missing. */
static int read_parts(sl_pass *pass, sl_objects parts, const char *id, json_t *all_data,
                      sl_error *err)
{
    for (int64_t i = 0, count = 1; i < count; i++) {
        sl_object *part = find_part(parts, part_name(pass, id, (size_t)i));
        if (!part)
            return -ENOENT;
        json_t *data = sl_json_at(sl_parsed(pass, part), "data");
        if (sl_json_int(data, "format") != FORMAT)
            return sl_error_set(err, -EPROTO,
                                "%s is in a format that this version cannot read. Upgrade Sluice",
                                sl_ref_text(pass->arena, part->ref));
        json_array_append(all_data, data);
        count = sl_json_int(data, "parts");
    }
    return 0;
}

int appset_snapshot_load(sl_pass *pass, const char *id, const appset_snapshot **ret, sl_error *err)
{
    *ret = NULL;
    sl_objects parts = id ? all_parts(pass) : (sl_objects){0};
    if (!id || !find_part(parts, part_name(pass, id, 0)))
        return 0;

    sl_map *memo = parsed_snapshots(pass);
    if (!sl_map_get(memo, id)) {
        json_t *all_data = sl_pack(pass, "[]");
        int r = read_parts(pass, parts, id, all_data, err);
        if (r < 0)
            return r == -ENOENT ? 0 : r;
        sl_map_put(memo, id, parse(all_data));
    }
    *ret = snapshot_of(pass, id, sl_map_get(memo, id));
    return 0;
}

const appset_snapshot *appset_snapshot_find(sl_pass *pass, const char *id)
{
    const appset_snapshot *snapshot = NULL;
    appset_snapshot_load(pass, id, &snapshot, NULL);
    return snapshot;
}

sl_strings appset_snapshot_ids(sl_pass *pass)
{
    sl_strings ids = {0};
    sl_objects parts = all_parts(pass);
    SL_EACH (part, parts)
        if (sl_ends_with(part->ref.name, "-0"))
            *SL_PUSH(pass->arena, ids) = id_of(pass, part);
    return ids;
}

void appset_snapshots_keep(sl_pass *pass, sl_strings ids)
{
    sl_objects parts = all_parts(pass);
    SL_EACH (part, parts)
        if (!sl_contains(ids, id_of(pass, part))) {
            sl_begin_independent_writes(pass);
            sl_delete(pass, part);
        }

    sl_map *memo = parsed_snapshots(pass);
    SL_MAP_EACH (entry, memo) {
        parsed_snapshot *parsed = entry->value;
        if (parsed->used && sl_contains(ids, entry->key))
            parsed->used = false;
        else
            parsed_free(sl_map_remove(memo, entry->key));
    }
}

/* ---- Entries. */

const appset_entry *appset_entry_of(const appset_snapshot *snapshot, const char *name)
{
    if (!snapshot || snapshot->entries.count == 0)
        return NULL;
    return bsearch(&(appset_entry){name}, snapshot->entries.items, snapshot->entries.count,
                   sizeof(appset_entry), compare_entries);
}

json_t *appset_entry_spec(sl_arena *arena, const appset_entry *entry, sl_revisions *ret_revisions)
{
    json_t *record = sl_arena_json(arena, sl_json_load_stored(entry->record));
    if (ret_revisions)
        *ret_revisions = revisions_in(arena, record);
    return sl_json_ensure(record, "spec");
}

json_t *appset_entry_versions(sl_arena *arena, const appset_entry *entry)
{
    sl_revisions revisions;
    sl_sources sources =
        sl_sources_parse(sl_field_root(arena, appset_entry_spec(arena, entry, &revisions)));
    return sl_sources_versions(arena, sources, revisions);
}
