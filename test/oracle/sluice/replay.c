/* Evaluates conditions and templates with Sluice's own code. ../main.go describes the input and the
 * output. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json.h"
#include "lang/condition.h"
#include "lang/print.h"
#include "lang/template.h"

static int evaluate(json_t *request, char **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_condition_input input = {sl_value_from_json(&arena, sl_json_at(request, "data")),
                                sl_json_bool(request, "numbers")};
    if (input.numbers)
        SL_EACH (number, *input.value.list)
            *number = SL_FLOAT(strtod(number->text, NULL));

    sl_value value = SL_NIL;
    int r = sl_condition_evaluate(&arena, sl_json_str(request, "condition"), input, &value, err);
    if (r >= 0)
        *ret = sl_format("%s %s", sl_type_name(value.type),
                         sl_value_text(&(sl_work){&arena, SL_CONDITION_MAX_STEPS}, value));
    return r;
}

static int render(json_t *request, char **ret, sl_error *err)
{
    sl_template_options options = {SL_TEMPLATE_GO};
    int r = sl_template_option(&options, sl_json_str(request, "option"), err);
    return r < 0 ? r
                 : sl_template_render(sl_json_str(request, "template"), sl_json_at(request, "data"),
                                      options, ret, err);
}

int main(void)
{
    SL_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        json_auto_t *request = sl_json_load(line);
        SL_AUTO_FREE char *value = NULL;
        sl_error err;
        int r = (sl_json_at(request, "condition") ? evaluate : render)(request, &value, &err);

        json_auto_t *reply =
            json_pack("{s:o}", r < 0 ? "error" : "value", sl_json_text(r < 0 ? err.text : value));
        json_dumpf(reply, stdout, 0);
        putchar('\n');
    }
    return 0;
}
