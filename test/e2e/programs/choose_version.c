/* Answers the questions of semver_oracle as Sluice does: for each, the tag that it chooses, "" if
 * there is none, or null if the constraint is not one. */

#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/semver.h"

static json_t *choose(const json_t *question)
{
    SL_AUTO_ARENA arena = {0};
    const sl_constraint *constraint = NULL;
    if (sl_constraint_parse(&arena, sl_json_str(question, "constraint"), &constraint, NULL) < 0)
        return json_null();
    sl_strings tags = {0};
    SL_JSON_EACH (tag, sl_json_at(question, "tags"))
        *SL_PUSH(&arena, tags) = json_string_value(tag);
    return json_string(sl_or(sl_constraint_first(constraint, sl_semver_sort(&arena, tags)), ""));
}

int main(void)
{
    json_auto_t *questions = json_loadf(stdin, 0, NULL);
    json_auto_t *answers = json_array();
    SL_JSON_EACH (question, questions)
        json_array_append_new(answers, choose(question));
    return json_dumpf(answers, stdout, 0) < 0;
}
