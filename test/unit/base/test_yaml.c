#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/yaml.h"
#include "support/check.h"

static const struct row {
    const char *name, *text, *want, *error;
} rows[] = {
    {"types scalars as kubectl does", "[yes, Off, ~, 010, 0x1f, 1_000, 1.5, 1.0, 1e3, '1', 1.2.3]",
     "[[true,false,null,8,31,1000,1.5,1,1000,\"1\",\"1.2.3\"]]"},
    {"leaves near-numbers as text", "[10s, 1e, .inf, -, +-1, 0b, 25%]",
     "[[\"10s\",\"1e\",\".inf\",\"-\",\"+-1\",\"0b\",\"25%\"]]"},
    {"obeys tags", "[!!str 1, !!int '2']", "[[\"1\",2]]"},
    {"makes keys strings", "{1: a, true: b}", "[{\"1\":\"a\",\"true\":\"b\"}]"},
    {"reads CRLF after a BOM", "\xef\xbb\xbf# note\r\na: |\r\n  x\r\n  y\r\n",
     "[{\"a\":\"x\\ny\\n\"}]"},
    {"skips empty documents", "---\n---\na: 1\n---\n# none\n---\nb: 2\n", "[{\"a\":1},{\"b\":2}]"},
    {"expands anchors and merges", "a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: [*x]",
     "[{\"a\":{\"p\":1,\"q\":2},\"b\":{\"q\":3,\"p\":1},\"c\":[{\"p\":1,\"q\":2}]}]"},
    {"gives the line of a syntax error", "a: 1\n b: 2\n", .error = "line 2: "},
    {"reads JSON's surrogate pairs", "\xef\xbb\xbf{\"a\": \"\\ud83d\\udc69\"}",
     "[{\"a\":\"\xf0\x9f\x91\xa9\"}]"},
    {"names a tab", "a:\n\tb: 1\n", .error = "line 2: a tab indents it"},
    {"names a tab after a value", "a:\n  b: 1\n \tc: 2\n", .error = "line 3: a tab indents it"},
    {"names a tab after a dash", "a:\n-\tb\n", .error = "line 2: a tab indents it"},
    {"names a no-break space that indents", "a:\n\u00a0\u00a0b: 1\n",
     .error = "line 2: it has a no-break space (U+00A0)"},
    {"names one after a colon", "a: 1\nb:\u00a02\nc: 3\n",
     .error = "line 2: it has a no-break space (U+00A0)"},
    {"names one in the first line", "a:\u00a01\nb: 2\n", .error = "line 1: it has a no-break"},
    {"names a zero-width space", "a: 1\n\u200bb: 2\n", .error = "line 2: it has a zero-width"},
    {"keeps a no-break space in a value", "a: 1\u00a0km", "[{\"a\":\"1\u00a0km\"}]"},
    {"names a Markdown fence", "```yaml\na: 1\n```\n", .error = "line 1: it is a Markdown fence"},
    {"names a closing fence", "a: 1\r\n```\r\n", .error = "line 2: it is a Markdown fence"},
    {"names a marker of a merge conflict", "a: 1\n<<<<<<< HEAD\nb: 2\n=======\n",
     .error = "line 2: it is a marker of a Git merge conflict"},
    {"names a control character", "a: 1\nb: \x1b[0m\n", .error = "line 2: control characters"},
    {"gives the line of another encoding", "a: 1\n# caf\xe9 au lait\n", .error = "line 2: "},
    {"refuses an alias of itself", "a: &x [*x]", .error = "line 1: alias"},
    {"explains an unquoted template", "a: 1\nname: {{cluster}}", .error = "missing its quotes"},
    {"refuses an alias bomb",
     "a: &a [x,x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a]\n"
     "c: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b,*b]\nd: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c,*c]\n"
     "e: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d,*d]\nf: [*e,*e,*e,*e,*e,*e,*e,*e,*e,*e]",
     .error = "line 6: takes more than 64 MiB"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    json_auto_t *got = NULL;
    sl_error err = {""};
    int r = sl_yaml_parse_all(row->text, strlen(row->text), &got, NULL, &err);
    if (row->error) {
        assert_true(r < 0);
        assert_contains(err.text, row->error);
        return;
    }
    assert_string_equal(err.text, "");
    json_auto_t *want = sl_json_load(row->want);
    assert_true(json_equal(got, want));
}

static void refuses_deep_nesting(void **state)
{
    (void)state;
    SL_AUTO_BUF text = {0};
    for (int i = 0; i < 100000; i++)
        sl_buf_putc(&text, '[');
    json_t *value = NULL;
    assert_int_equal(sl_yaml_parse(text.data, text.length, &value, NULL), -E2BIG);
}

static void aliases_are_copies(void **state)
{
    (void)state;
    json_auto_t *value = yaml("[&x {p: []}, *x, {<<: *x}]");
    json_array_append_new(sl_json_at(json_array_get(value, 0), "p"), json_true());
    json_array_append_new(sl_json_at(json_array_get(value, 1), "p"), json_false());
    assert_json(value, "[{p: [true]}, {p: [false]}, {p: []}]");
}

static void maps_paths_to_lines(void **state)
{
    (void)state;
    const char *text = "---\nspec:\n  steps:\n  - a: 1\n  - pause:\n      duration: 1s\n";
    json_auto_t *documents = NULL;
    json_auto_t *lines = NULL;
    assert_int_equal(sl_yaml_parse_all(text, strlen(text), &documents, &lines, NULL), 0);
    assert_json_has(lines, "[{'': 2, spec.steps: 3, 'spec.steps[1].pause.duration': 6}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_deep_nesting),
        cmocka_unit_test(aliases_are_copies),
        cmocka_unit_test(maps_paths_to_lines),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
