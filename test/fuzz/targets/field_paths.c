/* Input: a jq path or a JSON pointer on one line, then a JSON document. */
#include "lang/field_paths.h"
#include "fuzz.h"

void fuzz_one(fuzz_input *in)
{
    const char *text = fuzz_line(in);
    const sl_field_paths *paths = NULL;
    sl_error err = {""};
    int r = *text == '/' ? sl_field_paths_from_pointer(in->arena, text, &paths, &err)
                         : sl_field_paths_from_jq(in->arena, text, &paths, &err);
    json_t *document = fuzz_json(in);
    if (fuzz_refused(r, &err) || !document)
        return;

    json_auto_t *copied = json_object();
    sl_field_paths_copy(paths, document, copied);
    json_auto_t *rest = json_deep_copy(document);
    sl_field_paths_remove(paths, rest);
    /* Both agree on whether the places are there. */
    REQUIRE(json_object_size(copied) == 0 || !json_equal(rest, document));
    sl_field_paths_copy(paths, document, rest);
}
