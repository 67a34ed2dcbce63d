/* Input: a template, which is rendered in each syntax. */
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"
#include "lang/template.h"

#define DATA                                                                                       \
    "{\"name\": \"Prod-é\", \"n\": 3, \"none\": null, \"list\": [1.5, \"a\", [true]],"            \
    " \"values\": {\"a\": \"b\"}}"

static void check_render(const char *text, json_t *data, sl_template_options options)
{
    SL_AUTO_FREE char *output = NULL;
    sl_error err = {""};
    if (fuzz_refused(sl_template_render(text, data, options, &output, &err), &err))
        return;
    REQUIRE(strlen(output) <= SL_TEMPLATE_MAX_BYTES && sl_utf8_valid(output, strlen(output)));
    if (!strstr(text, "{{") && sl_utf8_valid(text, strlen(text)))
        REQUIRE(sl_equal(output, text));
}

void fuzz_one(fuzz_input *in)
{
    json_auto_t *data = sl_json_load(DATA);
    json_auto_t *original = json_deep_copy(data);
    sl_template_missing missing = in->length % (SL_MISSING_ERROR + 1);
    check_render(in->text, data, (sl_template_options){SL_TEMPLATE_FLAT, missing});
    check_render(in->text, data, (sl_template_options){SL_TEMPLATE_GO, missing});
    REQUIRE(json_equal(data, original));
}
