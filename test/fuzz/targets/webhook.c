/* Input: the body of a request to /webhook. */
#include "domain/repository.h"
#include "fuzz.h"
#include "web/push.h"

void fuzz_one(fuzz_input *in)
{
    json_t *paths = sl_pushed_paths(in->arena, fuzz_json(in));
    REQUIRE(json_is_object(paths));
    const char *path;
    json_t *unused;
    json_object_foreach (paths, path, unused)
        REQUIRE(sl_repository_topic(in->arena, path));
}
