/* The flat syntax, errors and limits. test/e2e/test_languages.py compares output with Go's. */
#include "base/alloc.h"
#include "base/buf.h"
#include "lang/template.h"
#include "support/check.h"

#define FLAT                                                                                       \
    {                                                                                              \
        SL_TEMPLATE_FLAT                                                                           \
    }
#define GO                                                                                         \
    {                                                                                              \
        SL_TEMPLATE_GO                                                                             \
    }
#define STRICT                                                                                     \
    {                                                                                              \
        SL_TEMPLATE_GO, SL_MISSING_ERROR                                                           \
    }
#define DATA "{name: cart, a.b: '{{name}}', count: 3, metadata: {labels: {env: prod}}, other: {}}"

static const struct row {
    const char *name;
    sl_template_options options;
    const char *text;
    int code;
    const char *want; /* the output, or a part of the error */
} rows[] = {
    {"flat names", FLAT, "{{name}}-{{ name }}", 0, "cart-cart"},
    {"flat values are not rendered again", FLAT, "{{a.b}}", 0, "{{name}}"},
    {"flat leaves the rest", FLAT, "{{ .x }} {{count}} {{}} {{open", 0,
     "{{ .x }} {{count}} {{}} {{open"},
    {"flat and strict", {SL_TEMPLATE_FLAT, SL_MISSING_ERROR}, "{{ x }}", -EINVAL, "resolve {{x}}"},

    {"a missing key", GO, "{{ .x }} {{ .x.y }}", 0, "<no value> <no value>"},
    {"a missing label is empty", GO, "{{ index .metadata.labels `x` }}|{{ index .other `x` }}", 0,
     "|<no value>"},
    {"CRLF is trimmed", GO, "a\r\n{{- .name\r\n| upper -}}\r\nb", 0, "aCARTb"},
    {"a cut character is repaired", GO, "{{ trunc 1 `é` }}", 0, "?"},
    {"a loop may change its map", GO,
     "{{ range $k, $_ := . }}{{ $_ = unset $ $k }}{{ end }}{{ . }}", 0, "map[]"},

    {"a missing key when strict", STRICT, "a {{ .x }}", -EINVAL,
     "column 6: map has no entry for key \"x\""},
    {"an unknown function, even if not reached", GO, "\n{{ if false }}{{ now }}{{ end }}", -EINVAL,
     "line 2, column 18: function \"now\" is not defined"},
    {"no access to the environment", GO, "{{ env `HOME` }}", -EINVAL, "\"env\" is not defined"},
    {"flat syntax by mistake", GO, "{{name}}", -EINVAL, "function \"name\" is not defined"},
    {"a dash in a field", GO, "{{ .my-key }}", -EINVAL, "write index .map \"the-key\""},
    {"single quotes", GO, "{{ default 'none' .x }}", -EINVAL, "single quotes hold one character"},
    {"an open action", GO, "{{ .name", -EINVAL, "not closed with }}"},
    {"an open block", GO, "x{{ if 1 }}y", -EINVAL, "column 5: this block has no {{end}}"},
    {"an open comment", GO, "{{/* x", -EINVAL, "a comment must end"},
    {"an empty action", GO, "{{ }}", -EINVAL, "a value is missing"},
    {"a stray end", GO, "{{ end }}", -EINVAL, "unexpected {{end}}"},
    {"two elses", GO, "{{ if 1 }}{{ else }}{{ else }}{{ end }}", -EINVAL, "unexpected {{else}}"},
    {"a stray break", GO, "{{ break }}", -EINVAL, "outside any {{range}}"},
    {"a variable out of scope", GO, "{{ if 1 }}{{ $x := 1 }}{{ end }}{{ $x }}", -EINVAL,
     "undefined variable $x"},
    {"an argument of the wrong type", GO, "{{ .count | upper }}", -EINVAL,
     "argument 1 of upper must be a string, not float"},
    {"a number from the data", GO, "{{ eq .count 3 }}", -EINVAL, "numbers in the data are floats"},
    {"fail", GO, "{{ fail `no region` }}", -EINVAL, "fail: no region"},
    {"bad base64", GO, "{{ b64dec `!` }}", -EINVAL, "not the base64"},
    {"bad YAML", GO, "{{ fromYaml `a: [` }}", -EINVAL, "fromYaml: line"},

    {"endless recursion", GO, "{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}",
     -E2BIG, "nested more than 100 deep"},
    {"an endless loop", GO, "{{ range 9999999999 }}{{ end }}", -E2BIG, "too many steps"},
    {"a huge list", GO, "{{ until 9999999999 }}", -E2BIG, "too many steps"},
    {"a huge string", GO, "{{ repeat 9999999999 `ab` }}", -E2BIG, "longer than 1 MiB"},
    {"a huge output", GO, "{{ $s := repeat 999999 `a` }}{{ $s }}{{ $s }}", -E2BIG,
     "longer than 1 MiB"},
    {"a huge replacement", GO, "{{ $s := repeat 99999 `a` }}{{ replace `` $s $s }}", -E2BIG,
     "1 MiB"},
    {"a list that doubles", GO,
     "{{ $l := 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}", -E2BIG,
     "toYaml: "},
    {"a map within itself", GO, "{{ toJson (set . `self` .) }}", -E2BIG, "nested more than 100"},
    {"quadratic work", GO, "{{ uniq (until 9999) }}", -E2BIG, "too many steps"},
    {"a costly search", GO, "{{ regexMatch `a*+[bc]` (repeat 999999 `a`) }}", -EINVAL,
     "too many steps"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    json_auto_t *data = yaml(DATA);
    SL_AUTO_FREE char *out = NULL;
    sl_error err = {""};
    int r = sl_template_render(row->text, data, row->options, &out, &err);
    assert_contains(err.text, row->code ? row->want : "");
    assert_int_equal(r, row->code);
    if (r == 0)
        assert_string_equal(out, row->want);
    assert_json(data, DATA);
}

static void refuses_deep_nesting(void **state)
{
    (void)state;
    const char *const *opening = SL_STRINGS("{{ if 1 }}", "{{ block `a` 1 }}", "{{ ((((((((");
    for (; *opening; opening++) {
        SL_AUTO_BUF text = {0};
        for (int i = 0; i < 10000; i++)
            sl_buf_puts(&text, *opening + (i && (*opening)[3] == '(' ? 3 : 0));
        char *out = NULL;
        assert_int_equal(sl_template_render(text.data, NULL, (sl_template_options)GO, &out, NULL),
                         -E2BIG);
    }
}

static void renders_keys_and_names_the_path_of_a_fault(void **state)
{
    (void)state;
    json_auto_t *data = yaml(DATA);
    json_auto_t *good = yaml("{'{{.name}}': [1, '{{.count}}'], keep: null}");
    json_auto_t *bad = yaml("{spec: {sources: [{path: a}, {path: '{{.x}}'}]}}");
    json_auto_t *out = NULL;
    sl_template_options options = GO;
    sl_error err;
    assert_int_equal(sl_template_option(&options, "missingkey=loud", &err), -EINVAL);
    assert_int_equal(sl_template_option(&options, "missingkey=error", &err), 0);

    assert_int_equal(sl_template_render_json(bad, data, options, &out, &err), -EINVAL);
    assert_contains(err.text, "spec.sources[1].path: column 3: map has no entry");
    assert_int_equal(sl_template_render_json(good, data, options, &out, &err), 0);
    assert_json(out, "{cart: [1, '3'], keep: null}");
}

static void bounds_the_output_of_many_strings(void **state)
{
    (void)state;
    json_auto_t *data = json_pack("{s:o}", "big", json_sprintf("%500000s", ""));
    json_auto_t *strings = json_array();
    for (int i = 0; i < 10000; i++)
        json_array_append_new(strings, json_string("{{big}}"));
    json_t *out = NULL;
    assert_int_equal(sl_template_render_json(strings, data, (sl_template_options)FLAT, &out, NULL),
                     -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_deep_nesting),
        cmocka_unit_test(bounds_the_output_of_many_strings),
        cmocka_unit_test(renders_keys_and_names_the_path_of_a_fault),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
