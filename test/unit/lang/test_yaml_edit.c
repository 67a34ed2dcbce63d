#include "lang/yaml_edit.h"
#include "support/check.h"

/* Each sets a[1].v. */
static const struct row {
    const char *name, *before, *value, *after;
    const char *error;
    size_t document;
} rows[] = {
    {"comments and spacing stay", "a: # 1.0.0\n- v: 1.0.0\n-   v:   1.0.0  # 1.0.0\n", "1.10.0",
     "a: # 1.0.0\n- v: 1.0.0\n-   v:   1.10.0  # 1.0.0\n"},
    {"single quotes stay", "a: [x, {v: '1.0.0'}]", "2.0.0", "a: [x, {v: '2.0.0'}]"},
    {"JSON", "{\"a\": [0, {\"v\": \"1.0.0\"}]}", "2.0.0", "{\"a\": [0, {\"v\": \"2.0.0\"}]}"},
    {"CRLF, a byte order mark and wide characters",
     "\xef\xbb\xbf# é日本😀\r\nb: ü\r\na:\r\n- x\r\n- v: 1.0.0\r\n", "2.0.0",
     "\xef\xbb\xbf# é日本😀\r\nb: ü\r\na:\r\n- x\r\n- v: 2.0.0\r\n"},
    {"empty documents count", "---\n---\na: [x, {v: 1.0.0}]\n---\na: [x, {v: 1.0.0}]\n", "2.0.0",
     "---\n---\na: [x, {v: 1.0.0}]\n---\na: [x, {v: 2.0.0}]\n", .document = 2},
    {"an anchor and a tag stay", "a: [x, {v: &1 !!str 1}]", "2.0.0", "a: [x, {v: &1 !!str 2.0.0}]"},
    {"a block scalar", "a:\n- x\n- v: >-\n    1.0.0\n", "2.0.0", "a:\n- x\n- v: >-\n    2.0.0\n"},
    {"what would be a number is quoted", "a: [x, {v: 1.0.0}]", "1.10", "a: [x, {v: \"1.10\"}]"},
    {"the last of a repeated key", "a: [x, {v: 1.0.0, v: 1.0.0}]", "2.0.0",
     "a: [x, {v: 1.0.0, v: 2.0.0}]"},
    {"under a key that a later one replaces", "a: [x, {v: 1.0.0}]\na: [x]", "2.0.0",
     .error = "absent"},
    {"an alias", "b: &b 1.0.0\na: [x, {v: *b}]", "2.0.0", .error = "comes from an alias"},
    {"an escape", "a: [x, {v: \"1\\x2e0\"}]", "2.0.0", .error = "write it plainly"},
    {"a value that would break out", "a: [x, {v: 1.0.0}]", "2, w: 3", .error = "write it plainly"},
    {"not YAML", "a: [x, {v: 1.0.0}]\n]", "2.0.0", .error = "line 2"},
    {"not UTF-8", "a: [\xff, {v: 1.0.0}]", "2.0.0", .error = "not UTF-8"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    json_auto_t *path = yaml("[a, 1, v]");
    SL_AUTO_BUF before = {0}, after = {0};
    sl_buf_puts(&before, row->before);
    sl_error err = {""};
    int r = sl_yaml_edit(&before, row->document, path, row->value, &after, &err);

    assert_contains(err.text, row->error ? row->error : "");
    assert_int_equal(r < 0, row->error != NULL);
    assert_string_equal(sl_buf_text(&after), row->error ? "" : row->after);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
