/* Input that is far past a limit is refused at a small cost. The time is the processor's, so the
 * machine's load does not count, and both caps leave room for the sanitizers. */
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/yaml.h"
#include "lang/condition.h"
#include "lang/helm_index.h"
#include "lang/jsonpath.h"
#include "lang/semver.h"
#include "lang/template.h"
#include "support/check.h"

#define CAP_SECONDS 10
#define CAP_MIB 128

/* Under ASan, an address space limit cannot work, freed memory would be held back, and each
 * strstr() would read all of its text. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "hard_rss_limit_mb=1024:quarantine_size_mb=1:malloc_context_size=0:intercept_strstr=0";
}

static int read_yaml(const sl_buf *text, sl_error *err)
{
    json_auto_t *documents = NULL;
    json_auto_t *lines = NULL;
    return sl_yaml_parse_all(text->data, text->length, &documents, &lines, err);
}

static int read_values(const sl_buf *text, sl_error *err)
{
    json_auto_t *documents = NULL;
    return sl_yaml_parse_all(text->data, text->length, &documents, NULL, err);
}

static int read_json(const sl_buf *text, sl_error *err)
{
    json_auto_t *value = NULL;
    return sl_json_parse(text->data, text->length, &value, err);
}

static int read_index(const sl_buf *text, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    return sl_helm_index_read(&arena, text->data, text->length, "web", &(sl_index_entries){0}, err);
}

static int render(const sl_buf *text, sl_error *err)
{
    json_auto_t *data = json_object();
    SL_AUTO_FREE char *output = NULL;
    return sl_template_render(text->data, data, (sl_template_options){SL_TEMPLATE_GO}, &output,
                              err);
}

/* The text is a list of the template and its data. */
static int render_all(const sl_buf *text, sl_error *err)
{
    json_auto_t *both = sl_json_load(text->data);
    json_auto_t *output = NULL;
    return sl_template_render_json(json_array_get(both, 0), json_array_get(both, 1),
                                   (sl_template_options){SL_TEMPLATE_GO}, &output, err);
}

static int test(const sl_buf *text, sl_error *err)
{
    return sl_condition_test(text->data, (sl_condition_input){SL_INT(1)}, err);
}

static int constrain(const sl_buf *text, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    const sl_constraint *constraint = NULL;
    return sl_constraint_parse(&arena, text->data, &constraint, err);
}

static int search(const sl_buf *text, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    json_t *nest = sl_arena_json(&arena, json_array());
    for (int i = 0; i < 100; i++)
        nest = sl_arena_pack(&arena, "[O]", nest);
    const sl_jsonpath *path = NULL;
    json_auto_t *matches = NULL;
    int r = sl_jsonpath_parse(&arena, text->data, &path, err);
    return r < 0 ? r : sl_jsonpath_find(path, nest, &matches, err);
}

#define MEGABYTE "{{ $s := repeat 999999 `a` }}"

static const struct row {
    const char *name;
    int (*read)(const sl_buf *text, sl_error *err);
    const char *error;
    struct {
        const char *text;
        int times; /* 0 is once too */
    } parts[5];
} rows[] = {
    /* Each line's aliases are of the line before it. */
    {"an alias bomb of text", read_yaml, "64 MiB", {{"- &a x\n"}, {"- &a [*a, *a, *a, *a]\n", 40}}},
    {"an alias bomb of mappings",
     read_yaml,
     "64 MiB",
     {{"- &a {}\n"}, {"- &a {p: *a, q: *a}\n", 80}}},
    {"an alias bomb of long text",
     read_yaml,
     "64 MiB",
     {{"- &a "}, {"x", 100000}, {"\n- *a", 100000}}},
    {"many mappings", read_values, "64 MiB", {{"- {}\n", 999999}}},
    {"many lists", read_values, "64 MiB", {{"- []\n", 999999}}},
    {"many documents", read_values, "64 MiB", {{"--- {}\n", 999999}}},
    {"many aliases of a small mapping",
     read_yaml,
     "64 MiB",
     {{"- &a {p: {}}\n"}, {"- *a\n", 400000}}},
    {"aliases that nest", read_yaml, "200 deep", {{"- &a x\n"}, {"- &a [*a]\n", 100000}}},
    {"nested lists", read_yaml, "200 deep", {{"[", 1000000}}},
    {"nested blocks", read_yaml, "200 deep", {{"- ", 1000000}}},
    {"nested keys", read_yaml, "200 deep", {{"? ", 1000000}}},
    {"many values under a long key",
     read_yaml,
     "200 deep",
     {{"? "}, {"k", 100000}, {"\n: ["}, {"1,", 100000}, {"[", 999}}},
    {"a nested index", read_index, "200 deep", {{"entries: "}, {"[", 1000000}}},
    {"much text", read_values, "32 MiB", {{"# a comment, of which there are many\n", 999999}}},
    {"many values in JSON", read_json, "250000 values", {{"["}, {"{},", 999999}}},
    {"nested JSON", read_json, "nested deeper", {{"[", 1000000}}},

    {"nested parentheses in a template", render, "100 deep", {{"{{"}, {"(", 500000}}},
    {"nested blocks in a template", render, "100 deep", {{"{{if 1}}", 100000}}},
    {"a template that calls itself twice",
     render,
     "100 deep",
     {{"{{define `a`}}{{template `a`}}{{template `a`}}{{end}}{{template `a`}}"}}},
    {"nested ranges", render, "too many steps", {{"{{range 99}}", 50}, {"{{end}}", 50}}},
    {"a string that doubles",
     render,
     "longer than 1 MiB",
     {{"{{$s := `a`}}{{range 99}}{{$s = cat $s $s}}{{end}}"}}},
    {"a list that doubles",
     render,
     "too many steps",
     {{"{{$l := list 1}}{{range 99}}{{$l = concat $l $l}}{{end}}"}}},
    {"many long strings",
     render,
     "too many steps",
     {{MEGABYTE "{{range 9999}}{{$_ := upper $s}}{{end}}"}}},
    {"many strings over large data",
     render_all,
     "too many steps",
     {{"[["}, {"\"{{1}}\",", 20000}, {"0], ["}, {"1,", 100000}, {"0]]"}}},
    {"many pieces", render, "too many steps", {{MEGABYTE "{{splitList `` $s}}"}}},
    {"a search from every place",
     render,
     "too many steps",
     {{MEGABYTE "{{regexMatch `a*[bc]` $s}}"}}},
    {"a long cutset",
     render,
     "too many steps",
     {{MEGABYTE "{{$c := print (repeat 99999 `b`) `a`}}{{range 99}}{{trimAll $c $s}}{{end}}"}}},
    {"many alias bombs in a template",
     render,
     "too many steps",
     {{"{{range 9999}}{{$_ := fromYamlArray `- &a x\n"},
      {"- &a [*a, *a, *a, *a]\n", 7},
      {"`}}{{end}}"}}},
    {"many long patterns",
     render,
     "too many steps",
     {{"{{range 99999}}{{$_ := regexMatch `(?:(?:ab){60}){30}` ``}}{{end}}"}}},
    {"many searches that each need much memory",
     render,
     "too many steps",
     {{"{{$s := repeat 999 `a`}}{{range 9999}}{{$_ := regexMatch `(?:a|b)*$"},
      {"()", 200},
      {"` $s}}{{$_ := until 4000}}{{end}}"}}},

    {"nested parentheses in a condition", test, "100 deep", {{"(", 16000}}},
    {"a long condition", test, "16 KiB", {{"1+", 1000000}}},
    {"nested loops", test, "too many steps", {{"all(1..99, ", 20}, {"true"}, {")", 20}}},
    {"many long lists", test, "too many steps", {{"len(map(1..9999, 1..9999)) > 0"}}},
    {"a comparison that doubles",
     test,
     "too many steps",
     {{"let a = [1, 1]; let b = [a, a, a, a, a, a, a, a]; let c = map(1..999, b);"},
      {"let d = map(1..999, c); let e = map(1..999, d); e == map(e, #)"}}},

    {"a long constraint", constrain, "512", {{"1.x || ", 1000000}}},
    {"descents within descents", search, "4000000", {{"{"}, {"..*", 20}, {"}"}}},
};

/* Runs in a process of its own, whose peak of memory is then this row's. */
static bool is_refused(const struct row *row)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){CAP_SECONDS, CAP_SECONDS});
    SL_AUTO_BUF text = {0};
    for (size_t i = 0; i < SL_COUNT(row->parts) && row->parts[i].text; i++)
        for (int n = 0; n < SL_MAX(row->parts[i].times, 1); n++)
            sl_buf_puts(&text, row->parts[i].text);
    sl_error err = {"none"};
    if (row->read(&text, &err) < 0 && strstr(err.text, row->error))
        return true;
    fprintf(stderr, "the error is: %s\n", err.text);
    return false;
}

static void check_row(void **state)
{
    pid_t child = fork();
    if (child == 0)
        _exit(is_refused(*state) ? 0 : 1);
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(child, &status, 0, &usage), child);
    assert_false(WIFSIGNALED(status)); /* as it is when its time is up */
    assert_int_equal(WEXITSTATUS(status), 0);
    assert_in_range(usage.ru_maxrss / 1024, 0, CAP_MIB);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
