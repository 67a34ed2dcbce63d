/* Input: an image override, a text with variables and a field path, a line each; then JSON. */
#include "base/text.h"
#include "fuzz.h"
#include "lang/arg_path.h"
#include "lang/image.h"
#include "lang/variables.h"

static const char *part(sl_arena *arena, char separator, const char *text)
{
    return text ? sl_arena_format(arena, "%c%s", separator, text) : "";
}

static void check_image(sl_arena *arena, const char *text)
{
    sl_image image = sl_image_parse(arena, text);
    REQUIRE(sl_equal(
        text, sl_arena_format(arena, "%s%s%s%s", image.name, part(arena, '=', image.new_name),
                              part(arena, ':', image.tag), part(arena, '@', image.digest))));
}

static void check_variables(sl_arena *arena, const char *text)
{
    const sl_variable variables[] = {{"A", text}, {"EMPTY"}, {0}};
    sl_variables_expand(arena, text, variables);

    const char *escaped = sl_arena_own(arena, sl_replace_all(text, "$", "$$"));
    REQUIRE(sl_equal(sl_variables_expand(arena, escaped, variables), text));
    REQUIRE(sl_equal(sl_variables_expand(arena, "${A}$EMPTY", variables), text));
}

void fuzz_one(fuzz_input *in)
{
    check_image(in->arena, fuzz_line(in));
    check_variables(in->arena, fuzz_line(in));

    const char *path = fuzz_line(in);
    const json_t *document = fuzz_json(in);
    const json_t *found = sl_arg_path_follow(in->arena, document, path);
    REQUIRE(found ==
            sl_arg_path_follow(in->arena, document, sl_arena_format(in->arena, ".%s", path)));
}
