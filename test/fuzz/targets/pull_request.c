/* Input: a line each for the kind of host, its address and a project; then a pull request. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/forge.h"
#include "fuzz.h"
#include "lang/address.h"
#include "lang/slug.h"
#include "plan/appset/generate/foreign_text.h"

/* A token that is meant for the project's URL must stay on that host. */
static void check_place(sl_arena *arena, const sl_forge *forge)
{
    sl_address site, api;
    if (sl_address_parse(arena, forge->url, &site, NULL) < 0 ||
        sl_address_parse(arena, sl_forge_pulls_url(arena, forge), &api, NULL) < 0)
        return;
    REQUIRE(sl_equal(site.scheme, api.scheme));
    REQUIRE(sl_equal(site.host, api.host) || sl_equal(site.host, sl_skip_prefix(api.host, "api.")));
}

/* A title comes back whole from the word that stands in for it in a templatePatch. */
static void check_stand_in(sl_arena *arena, const json_t *pull)
{
    const char *title = sl_json_str(pull, "title");
    json_t *stand_ins = appset_stand_ins(arena, sl_arena_pack(arena, "{s:s}", "title", title));
    json_t *patch = sl_arena_pack(arena, "{s:O}", "a", sl_json_at(stand_ins, title, "word"));
    REQUIRE(sl_equal(sl_json_str(appset_restore_texts(arena, patch, stand_ins), "a"), title));
}

void fuzz_one(fuzz_input *in)
{
    const sl_forge_type *type = sl_forge_type_named(fuzz_line(in));
    const char *address = fuzz_line(in), *project = fuzz_line(in);
    if (!type)
        return;
    sl_error err = {0};
    sl_forge forge;
    if (!fuzz_refused(sl_forge_locate(in->arena, type, address, project, &forge, &err), &err))
        check_place(in->arena, &forge);
    sl_repository repository = {.url = project, .credentials.api_url = sl_or(address, NULL)};
    if (!fuzz_refused(sl_forge_of_repository(in->arena, type, &repository, &forge, &err), &err))
        check_place(in->arena, &forge);

    json_t *pull = NULL;
    if (fuzz_refused(sl_forge_read_pull(in->arena, type, fuzz_json(in), &pull, &err), &err))
        return;
    for (const char *const *key = SL_STRINGS("title", "branch", "targetBranch", "sha"); *key; key++)
        REQUIRE(sl_json_str(pull, *key) && !strpbrk(sl_json_str(pull, *key), "\r\n"));
    check_stand_in(in->arena, pull);
    const char *slug = sl_slug(in->arena, sl_json_str(pull, "branch"), 50);
    REQUIRE(strlen(slug) <= 50 && !slug[strspn(slug, "abcdefghijklmnopqrstuvwxyz0123456789-")]);
    REQUIRE(*slug != '-' && !sl_ends_with(slug, "-"));
}
