#include "base/json.h"
#include "base/text.h"
#include "domain/repository.h"
#include "domain/revision.h"
#include "support/scene.h"

#define LISTING "{versions: 2.0.0 1.2.1 v1.2.0 1.1.0+b2 1.1.0+b1, digests: {2.0.0: indexed}}"

static const struct row {
    const char *name, *url, *revision;
    const char *want; /* the version, its digest and the number of lookups; or the error */
} rows[] = {
    {"a registry's version needs no listing", "r.example", "1.2.1", "1.2.1 fetched 1"},
    {"nor does any other tag", "r.example", "stable", "stable fetched 1"},
    {"a range is its newest match", "r.example", "^1", "1.2.1 fetched 2"},
    {"a range with no match", "r.example", "^3",
     "oci://r.example/web has no version that matches \"^3\""},
    {"an index has the digest", "https://h.example", "*", "2.0.0 indexed 1"},
    {"or else the archive is fetched", "https://h.example", "1.2.1", "1.2.1 fetched 2"},
    {"an index may spell it with a v", "https://h.example", "1.2.0", "v1.2.0 fetched 2"},
    {"the very build is preferred", "https://h.example", "1.1.0+b1", "1.1.0+b1 fetched 2"},
};

static const char *got;

static void look_up(sl_pass *pass)
{
    const json_t *data = sl_json_at(pass->self->json, "data");
    sl_repository *repository = NULL;
    assert_int_equal(sl_repository_find(pass, sl_json_str(data, "url"), "web", &(sl_project){0},
                                        &repository, NULL),
                     0);
    const sl_reply *reply = sl_lookup_chart(pass, repository, sl_json_str(data, "revision"), 0);
    if (reply && reply->code == 0)
        got = sl_sprintf(pass, "%s %s %zu", sl_json_str(reply->body, "version"),
                         sl_json_str(reply->body, "digest"), pass->calls.count);
    else if (reply)
        got = reply->error;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    got = NULL;
    scene_add(&s, &sl_kind_config_map,
              sl_arena_format(&s.arena, "{metadata: {name: x}, data: {url: '%s', revision: '%s'}}",
                              row->url, row->revision));
    for (int i = 0; i < 3; i++) {
        const sl_pass *pass = scene_plan(&s, look_up, &sl_kind_config_map, "x");
        SL_EACH (call, pass->calls) {
            const char *version = sl_json_str(call->job.input, "version");
            scene_answer(&s, call,
                         version
                             ? sl_arena_format(&s.arena, "{version: %s, digest: fetched}", version)
                             : LISTING);
        }
    }
    assert_string_equal(sl_or(got, "no reply"), row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
