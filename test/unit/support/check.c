#include "support/check.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"

int run_rows(const char *group, const void *rows, size_t count, size_t size,
             CMUnitTestFunction check)
{
    SL_AUTO_FREE struct CMUnitTest *tests = sl_alloc(count * sizeof *tests);
    for (size_t i = 0; i < count; i++) {
        void *row = (char *)rows + i * size;
        tests[i] = (struct CMUnitTest){*(const char **)row, check, .initial_state = row};
    }
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}

json_t *yaml(const char *text)
{
    json_t *value = NULL;
    sl_error err;
    if (sl_yaml_parse(text, strlen(text), &value, &err) < 0)
        fail_msg("%s in:\n%s", err.text, text);
    return value;
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", sl_or(text, ""), part);
    _fail(file, line);
}

bool json_has(const json_t *value, const json_t *want)
{
    if (json_is_array(want)) {
        SL_JSON_EACH (element, want)
            if (!json_has(json_array_get(value, element_index), element))
                return false;
        return json_array_size(value) == json_array_size(want);
    }
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)want, key, member)
        if (!json_has(json_object_get(value, key), member))
            return false;
    return json_is_object(want) || sl_json_equal(value, want);
}

void check_json(const json_t *value, const char *want, bool exact, const char *file, int line)
{
    json_auto_t *wanted = yaml(want);
    if (exact ? sl_json_equal(value, wanted) : json_has(value, wanted))
        return;
    SL_AUTO_FREE char *got = sl_json_dump(value);
    print_error("wanted %s\n", want);
    fprintf(stderr, "got %s\n", got);
    _fail(file, line);
}
