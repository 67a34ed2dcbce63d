/* Input: a repository's address and a project's pattern for one, a line each; then a Docker config.
 */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/keyring.h"
#include "domain/project.h"
#include "fuzz.h"
#include "lang/address.h"

static void check_rules(fuzz_input *in, const char *url)
{
    const char *pattern = fuzz_line(in);
    json_t *denial =
        sl_arena_pack(in->arena, "[o]", sl_json_text(sl_arena_format(in->arena, "!%s", pattern)));
    json_t *leave = sl_arena_pack(in->arena, "[o]", sl_json_text(pattern));
    REQUIRE(*pattern == '!' || !sl_source_repos_allow(in->arena, denial, url) ||
            !sl_source_repos_allow(in->arena, leave, url));

    sl_error err = {""};
    sl_repository repository = {.url = url};
    fuzz_refused(sl_repository_use_docker_config(in->arena, &repository, in->text, &err), &err);
}

void fuzz_one(fuzz_input *in)
{
    const char *url = fuzz_line(in);
    check_rules(in, url);

    sl_address address, shown;
    sl_error err = {""};
    if (fuzz_refused(sl_address_parse(in->arena, url, &address, &err), &err))
        return;
    REQUIRE(strstr(address.host, address.hostname));

    /* The text that is shown and passed to Git names the same place, without the password. */
    REQUIRE(sl_address_parse(in->arena, address.text, &shown, NULL) == 0);
    REQUIRE(sl_equal(shown.host, address.host) && sl_equal(shown.path, address.path));
    REQUIRE(sl_empty(shown.password));
}
