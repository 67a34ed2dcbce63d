/* The diff of a Rollout, between pod templates. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/named_version.h"
#include "plan/diff/diff.h"
#include "plan/diff/result.h"
#include "plan/diff/show.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/observe.h"
#include "plan/rollout/replica_sets.h"

static bool has_image(const json_t *template, const char *to)
{
    SL_AUTO_ARENA arena = {0};
    sl_named_version asked = sl_named_version_parse(&arena, to);
    const char *ending = asked.name ? sl_arena_format(&arena, "/%s:%s", asked.name, asked.text)
                                    : sl_arena_format(&arena, ":%s", to);
    SL_JSON_EACH (container, sl_json_at(template, "spec", "containers")) {
        char *image = sl_arena_format(&arena, "/%s", sl_or(sl_json_str(container, "image"), ""));
        if (sl_ends_with(strsep(&image, "@"), ending))
            return true;
    }
    return false;
}

/* By its number, or else the newest that has an image with that tag. */
static const sl_replica_set *find_revision(sl_replica_sets sets, const char *to)
{
    int64_t number = 0;
    const char *id = sl_skip_prefix(to, SL_DIFF_ID_PREFIX);
    bool is_number = sl_parse_int(sl_or(id, to), &number);
    const sl_replica_set *tagged = NULL;
    SL_EACH (set, sets) {
        if (is_number && set->revision == number)
            return set;
        if (!id && has_image(sl_json_at(set->object->json, "spec", "template"), to) &&
            (!tagged || set->revision > tagged->revision))
            tagged = set;
    }
    return tagged;
}

/* The API server fills in a ReplicaSet's defaults, and not a Rollout's. These are the fields that
 * it fills in, by the ends of their paths. */
static const char *const defaults[][2] = {
    {".restartPolicy", "Always"},
    {".dnsPolicy", "ClusterFirst"},
    {".schedulerName", "default-scheduler"},
    {".terminationGracePeriodSeconds", "30"},
    {".terminationMessagePath", "/dev/termination-log"},
    {".terminationMessagePolicy", "File"},
    {".imagePullPolicy", "IfNotPresent"},
    {".imagePullPolicy", "Always"},
    {".protocol", "TCP"},
    {".scheme", "HTTP"},
    {".httpGet.path", "/"},
    {".grpc.service", ""},
    {".timeoutSeconds", "1"},
    {".periodSeconds", "10"},
    {".successThreshold", "1"},
    {".failureThreshold", "3"},
    {".defaultMode", "420"},
    {".expirationSeconds", "3600"},
    {".fieldRef.apiVersion", "v1"},
    {".divisor", "0"},
    {".hostPath.type", ""},
    {".volumeMode", "Filesystem"},
    {".resources", "{}"},
    {".securityContext", "{}"},
    {".serviceAccount"},
};

/* Whether the field only shows what the server has filled in, or has left out for being empty. */
static bool is_server_default(sl_arena *arena, diff_field field)
{
    if (!field.from)
        return diff_is_empty(field.to);
    for (size_t i = 0; !field.to && i < SL_COUNT(defaults); i++)
        if (sl_ends_with(field.path, defaults[i][0]) &&
            (!defaults[i][1] || sl_equal(sl_json_plain(arena, field.from), defaults[i][1])))
            return true;
    return field.to && sl_equal(sl_json_plain(arena, field.from), sl_json_plain(arena, field.to));
}

/* The ReplicaSet that the controller has made of the wanted template, if it has. */
static const sl_replica_set *made_of(sl_replica_sets sets, const json_t *template)
{
    sl_digest digest = sl_json_digest(template);
    const sl_replica_set *found = NULL;
    SL_EACH (set, sets)
        if (sl_equal(sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION),
                     digest.hex))
            found = set;
    return found;
}

int sl_diff_rollout(sl_pass *pass, const char *to, json_t **ret, sl_error *err)
{
    sl_arena *arena = pass->arena;
    sl_ref self = pass->self->ref;
    rollout_observed seen;
    int r = rollout_observe_spec(pass, &seen, err);
    if (r < 0 && !to && !seen.spec.template)
        return sl_error_wrap(err, r, "%s", sl_ref_text(arena, self));
    sl_replica_sets sets = sl_replica_sets_read(pass);
    const sl_replica_set *stable = sl_replica_set_by_hash(sets, seen.stored.stable_hash);
    const sl_replica_set *wanted = to ? find_revision(sets, to) : made_of(sets, seen.spec.template);
    if (to && !wanted)
        return sl_error_set(err, -ENOENT,
                            "%s keeps no revision with the number or image tag \"%s\"; `sluice "
                            "history` lists them",
                            sl_ref_text(arena, self), to);

    const json_t *base = sl_json_at(seen.spec.template, "metadata");
    diff_states states = {stable ? sl_template_bare(pass, stable->object->json, base) : NULL,
                          wanted ? sl_template_bare(pass, wanted->object->json, base)
                                 : seen.spec.template};
    diff_fields all = diff_fields_between(arena, "spec.template", states), fields = {0};
    SL_EACH (field, all)
        if (wanted || seen.rollback.in_force || !is_server_default(arena, *field))
            *SL_PUSH(arena, fields) = *field;

    json_t *draft = sl_keep(pass, diff_draft_new());
    json_t *entry =
        sl_pack(pass, "{s:s, s:s, s:s, s:s}", "kind", self.kind->name, "namespace", self.namespace,
                "name", self.name, "change", stable ? "changed" : "added");
    diff_show_fields(arena, &(diff_mask){0}, fields, entry);
    if (fields.count > 0)
        diff_draft_add(arena, draft, self.name, NULL, sl_pack(pass, "{s:[O]}", "objects", entry));
    *ret = diff_draft_finish(arena, draft);
    SL_JSON_EACH (group, sl_json_at(*ret, "groups"))
        json_array_clear(sl_json_at(group, "applications"));
    return 0;
}
