#include "base/text.h"
#include "lang/header.h"
#include "support/check.h"

struct row {
    const char *name, *header, *want;
};

static const struct row challenges[] = {
    {"a comma in a quoted value", "Bearer realm=\"https://a/t\",scope=\"repository:x:pull,push\"",
     "{bearer: {realm: 'https://a/t', scope: 'repository:x:pull,push'}}"},
    {"two schemes, in any case", "Basic realm=\"a\", BEARER Realm = b, service=c",
     "{basic: {realm: a}, bearer: {realm: b, service: c}}"},
    {"an escaped quote", "Basic realm=\"a\\\"b\"", "{basic: {realm: 'a\"b'}}"},
    {"a scheme alone", "Basic", "{basic: {}}"},
    {"a quote that never ends", "Basic realm=\"a\\", "{basic: {realm: 'a\\'}}"},
    {"rubbish", "=,;= <", "{}"},
    {"no header", NULL, "{}"},
};

static void check_challenge(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    assert_json(sl_header_challenges(&arena, row->header), row->want);
}

static const struct row links[] = {
    {"relative", "</v2/a/tags/list?last=1%2C2&n=100>; rel=\"next\"",
     "/v2/a/tags/list?last=1%2C2&n=100"},
    {"among others", "<p>; rel=prev; title=\"rel=next, <x>\", <n,1>;REL=next", "n,1"},
    {"with several relations", "<n>; rel=\"last next\"", "n"},
    {"only a previous page", "<p>; rel=\"prev\"", "none"},
    {"cut short", "<n", "none"},
};

static void check_link(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    assert_string_equal(sl_or(sl_header_next_link(&arena, row->header), "none"), row->want);
}

int main(void)
{
    return RUN_ROWS(challenges, check_challenge) + RUN_ROWS(links, check_link);
}
