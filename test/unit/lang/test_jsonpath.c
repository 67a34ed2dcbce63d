#include "base/buf.h"
#include "lang/jsonpath.h"
#include "support/check.h"

static const char document[] = "{ok: true, none: null, a.b: 1, error-rate: 0.5, empty: [],"
                               " v: [10, 11, 12, 13],"
                               " pods: [{name: web, up: true, cpu: 2, max: 3, ports: [{at: 80}]},"
                               "        {name: db, up: false, cpu: 0.5, max: 0.1},"
                               "        {name: 'a) b'}]}";

static const struct row {
    const char *name, *path, *matches, *error;
} rows[] = {
    {"a member", "{$.ok}", "[true]"},
    {"no dollar", "{.ok}", "[true]"},
    {"white space", " { $.pods[ 0 ].name }\r\n", "[web]"},
    {"null is a match", "{.none}", "[null]"},
    {"a dash in a name", "{.error-rate}", "[0.5]"},
    {"an escaped dot", "{.a\\.b}", "[1]"},
    {"a quoted name", "{$['a.b']}", "[1]"},
    {"a quoted and escaped name", "{$[\"a\\.b\"]}", "[1]"},
    {"an index", "{.v[1]}", "[11]"},
    {"a dot before an index", "{.v.[1]}", "[11]"},
    {"the last", "{.v[-1]}", "[13]"},
    {"from the end", "{.v[-4]}", "[10]"},
    {"a slice", "{.v[1:3]}", "[11, 12]"},
    {"an open slice", "{.v[-2:]}", "[12, 13]"},
    {"a stride", "{.v[::2]}", "[10, 12]"},
    {"a union", "{.v[3, 0]}", "[13, 10]"},
    {"a union of names", "{.pods[0]['name','cpu']}", "[web, 2]"},
    {"every element", "{.pods[*].cpu}", "[2, 0.5]"},
    {"every member", "{.pods[1].*}", "[db, false, 0.5, 0.1]"},
    {"descent", "{..at}", "[80]"},
    {"descent in order", "{$..name}", "[web, db, 'a) b']"},
    {"a string filter", "{.pods[?(@.name==\"db\")].cpu}", "[0.5]"},
    {"a parenthesis in a string", "{.pods[?(@.name == 'a) b')].name}", "['a) b']"},
    {"a boolean filter", "{.pods[?(@.up==false)].name}", "[db]"},
    {"integers and reals compare", "{.pods[?(@.cpu<1)].name}", "[db]"},
    {"at least", "{.v[?(@ >= 12)]}", "[12, 13]"},
    {"at most", "{.v[?(@<=10.5)]}", "[10]"},
    {"two paths", "{.pods[?(@.cpu > @.max)].name}", "[db]"},
    {"what is absent is not unequal", "{.pods[?(@.cpu != 2)].name}", "[db]"},
    {"presence", "{.pods[?(@.ports)].name}", "[web]"},
    {"a filter in a filter", "{.pods[?(@.ports[?(@.at==80)])].name}", "[web]"},

    {"names what is missing", "{.pods[0].nme.x}", .error = "nothing matches {.pods[0].nme}"},
    {"past the end", "{.v[4]}", .error = "nothing matches {.v[4]}"},
    {"before the start", "{.v[-5]}", .error = "nothing matches"},
    {"a huge index", "{.v[99999999999999999999]}", .error = "nothing matches"},
    {"an empty list", "{.empty[*]}", .error = "nothing matches"},
    {"an index of an object", "{[0]}", .error = "nothing matches"},
    {"types have no order", "{.pods[?(@.name < 1)]}", .error = "nothing matches"},
    {"no braces", "$.ok", .error = "expected { at character 1"},
    {"unclosed", "{.ok", .error = "expected ., [ or } at character 5"},
    {"a template", "{.ok} and {.v}", .error = "expected nothing more"},
    {"range", "{range .v[*]}{@}{end}", .error = "at character 2"},
    {"an unclosed bracket", "{.v[1}", .error = "expected ]"},
    {"an unclosed quote", "{['a\\", .error = "expected a closing quote"},
    {"a bare name in brackets", "{[ok]}", .error = "expected an index"},
    {"a step of zero", "{.v[::0]}", .error = "expected a step above 0"},
    {"an unknown operator", "{.v[?(@ =~ 1)]}", .error = "expected a comparison"},
    {"two conditions", "{.v[?(@ > 1 && @ < 3)]}", .error = "expected )"},
    {"a bare word", "{.pods[?(@.name==web)]}", .error = "expected @, a string"},
    {"deep filters", "{[?(@[?(@[?(@[?(@[?(@[?(@[?(@[?(@[?(@", .error = "more than 8 deep"},
};

static int find(const char *text, json_t *in, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    const sl_jsonpath *path = NULL;
    int r = sl_jsonpath_parse(&arena, text, &path, err);
    return r < 0 ? r : sl_jsonpath_find(path, in, ret, err);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    json_auto_t *in = yaml(document);
    json_auto_t *matches = NULL;
    sl_error err = {""};

    int r = find(row->path, in, &matches, &err);
    if (row->error) {
        assert_true(r < 0);
        assert_contains(err.text, row->error);
    } else {
        assert_string_equal(err.text, "");
        assert_json(matches, row->matches);
    }
}

static void the_root_may_be_any_value(void **state)
{
    (void)state;
    json_auto_t *matches = NULL;
    assert_int_equal(find("{$}", json_true(), &matches, NULL), 0);
    assert_json(matches, "[true]");
}

static void a_long_path_is_refused(void **state)
{
    (void)state;
    SL_AUTO_BUF path = {0};
    sl_buf_printf(&path, "{.%0*d}", SL_JSONPATH_MAX_LENGTH, 0);
    json_t *matches = NULL;
    assert_int_equal(find(sl_buf_text(&path), json_null(), &matches, NULL), -E2BIG);
}

static void an_exploding_search_is_refused(void **state)
{
    (void)state;
    json_auto_t *nest = json_true();
    SL_AUTO_BUF path = {0};
    sl_buf_putc(&path, '{');
    for (int i = 0; i < 40; i++) {
        nest = json_pack("[o]", nest);
        sl_buf_puts(&path, "[0,0,0]");
    }
    sl_buf_putc(&path, '}');

    json_t *matches = NULL;
    assert_int_equal(find(sl_buf_text(&path), nest, &matches, NULL), -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_root_may_be_any_value),
        cmocka_unit_test(a_long_path_is_refused),
        cmocka_unit_test(an_exploding_search_is_refused),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
