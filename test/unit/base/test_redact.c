#include "base/json.h"
#include "base/redact.h"
#include "support/check.h"

static const struct row {
    const char *name, *secrets, *text, *want;
} exact[] =
    {
        {"no secrets", "[]", "a b", "a b"},
        {"every occurrence", "[key]", "key, key", "*****, *****"},
        {"one inside another", "[pass, password1]", "password1!", "*****!"},
        {"two that overlap", "[abcd, cdef]", "<abcdef>", "<*****>"},
},
  messages[] = {
      {"an empty secret hides nothing", "['']", "text...", "text..."},
      {"a secret without its line break", "[\"s3cret\\n\"]", "got s3cret.", "got *****."},
      {"one line of a secret", "[\"{\\nfirst line\\nsecond line\\n}\"]", "second line}", "*****}"},
      {"a secret in JSON", "['a\"b\\c']", "{\"k\":\"a\\\"b\\\\c\"}", "{\"k\":\"*****\"}"},
      {"a secret in a URL", "['a b&c']", "/?k=a%20b%26c", "/?k=*****"},
      {"a secret in base64", "['user:pass']", "Basic dXNlcjpwYXNz", "Basic *****"},
      {"the start of a secret before a cut", "[correct-horse]", "got correct-h...", "got *****..."},
      {"the end of a secret after a cut", "[correct-horse]", "got ...t-horse!", "got ...*****!"},
      {"a secret number with an exponent", "['424242424242424242424242']",
       "[4.242424242424242e+23,4.2]", "[*****,4.2]"},
      {"a secret number that was rounded", "['424242424242424242424242']",
       "is 424242424242424260000000", "is *****"},
      {"a number that is only near a secret", "['12345678']", "12345679", "12345679"},
      {"the host and path of a secret URL", "['https://hooks.example/T0/B0/abc?x=1']",
       "https://hooks.example:443 denied /T0/B0/abc", "https://*****:443 denied *****"},
      {"a host with no dot only in a URL", "['http://prometheus:9090']",
       "prometheus: http://prometheus:80", "prometheus: http:*****:80"},
      {"the password of any URL", "[]", "bad proxy 'http://u:p@ss@host:x'",
       "bad proxy 'http://u:*****@host:x'"},
      {"a password with a slash", "[]", "at https://u:s3/cr@et@host: no",
       "at https://u:*****@host: no"},
      {"a password with a space", "[]", "https://u:s3 cret@host, a@b", "https://u:*****@host, a@b"},
      {"the password of a secret URL, with a slash", "['https://u:12/34@host']", "got 12/34",
       "got *****"},
      {"a port before an address is no password", "[]",
       "http://[::1]:80: http://h:80: http://h: a@b",
       "http://[::1]:80: http://h:80: http://h: a@b"},
      {"a user's name is no password", "[]", "User oidc:al@example.com",
       "User oidc:al@example.com"},
      {"a port and a digest are no password", "[]", "oci://host:5000/a@sha256:1",
       "oci://host:5000/a@sha256:1"},
};

static void check_exact(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *secrets = yaml(row->secrets);
    assert_string_equal(sl_redact(&arena, row->text, secrets), row->want);
}

static void check_message(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *secrets = yaml(row->secrets);
    assert_string_equal(sl_redact_message(&arena, row->text, secrets), row->want);
}

static void a_fragment_loses_the_start_of_a_secret_at_its_end(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *secrets = yaml("[s3cret]");
    assert_string_equal(sl_redact_fragment(&arena, "s3cret and s3cr", secrets), "***** and ");
    assert_null(sl_redact_fragment(&arena, NULL, secrets));
}

static void the_oldest_secrets_are_forgotten_first(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *forms = sl_arena_pack(&arena, "[]");
    for (int i = 0; i <= SL_REDACT_MAX_FORMS; i++)
        sl_redact_learn(
            forms, sl_arena_pack(&arena, "[s, s]", "kept", sl_arena_format(&arena, "-%d-", i)));
    assert_int_equal(json_array_size(forms), SL_REDACT_MAX_FORMS);
    assert_string_equal(sl_redact(&arena, "kept -0- -1024-", forms), "***** -0- *****");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fragment_loses_the_start_of_a_secret_at_its_end),
        cmocka_unit_test(the_oldest_secrets_are_forgotten_first),
    };
    return RUN_ROWS(exact, check_exact) + RUN_ROWS(messages, check_message) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
