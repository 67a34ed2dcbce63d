/* Input: a jq path or a JSON pointer on one line, then a JSON document. */
#include "lang/places.h"
#include "fuzz.h"

void fuzz_one(fuzz_input *in)
{
    const char *text = fuzz_line(in);
    const sl_places *places = NULL;
    sl_error err = {""};
    int r = *text == '/' ? sl_places_from_pointer(in->arena, text, &places, &err)
                         : sl_places_from_jq(in->arena, text, &places, &err);
    json_t *document = fuzz_json(in);
    if (fuzz_refused(r, &err) || !document)
        return;

    json_auto_t *copied = json_object();
    sl_places_copy(places, document, copied);
    json_auto_t *rest = json_deep_copy(document);
    sl_places_remove(places, rest);
    /* Both agree on whether the places are there. */
    REQUIRE(json_object_size(copied) == 0 || !json_equal(rest, document));
    sl_places_copy(places, document, rest);
}
