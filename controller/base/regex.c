#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MATCH_STEP_LIMIT 1000000
#define SCANNED_BYTES_PER_STEP 16
#define MATCH_HEAP_LIMIT_KIB 8192

struct sl_regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    size_t steps, position;
};

/* PCRE2's own limit starts afresh at each position in the text, and ignores how far one item of the
 * pattern scans, so it does not bound a search. This is called before each item. */
static int count_step(pcre2_callout_block *at, void *userdata)
{
    sl_regex *regex = userdata;
    size_t to = at->current_position, from = regex->position;
    regex->steps += 1 + (SL_MAX(to, from) - SL_MIN(to, from)) / SCANNED_BYTES_PER_STEP;
    regex->position = to;
    return regex->steps > MATCH_STEP_LIMIT ? PCRE2_ERROR_CALLOUT : 0;
}

size_t sl_regex_cost(const sl_regex *regex)
{
    return regex->steps;
}

size_t sl_regex_size(const sl_regex *regex)
{
    size_t size = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &size);
    return size;
}

static void release(void *resource)
{
    sl_regex *regex = resource;
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
}

int sl_regex_compile(sl_arena *arena, const char *pattern, sl_regex **ret, sl_error *err)
{
    int problem = 0;
    size_t offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY |
                                         PCRE2_AUTO_CALLOUT,
                                     &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR why[128];
        pcre2_get_error_message(problem, why, sizeof why);
        return sl_error_set(err, -EINVAL, "regular expression \"%.200s\": %s at offset %zu",
                            pattern, why, offset);
    }

    sl_regex *regex = SL_NEW(arena, sl_regex, 1);
    *regex = (sl_regex){code, pcre2_match_context_create(NULL)};
    pcre2_set_callout(regex->limits, count_step, regex);
    pcre2_set_heap_limit(regex->limits, MATCH_HEAP_LIMIT_KIB);
    sl_arena_defer(arena, release, regex);
    *ret = regex;
    return 0;
}

static void free_match(pcre2_match_data **match)
{
    pcre2_match_data_free(*match);
}

int sl_regex_find(sl_regex *regex, const char *text, size_t offset, sl_regex_match *ret,
                  sl_error *err)
{
    /* It holds on to the memory that the search needed, so it must not outlive the search. */
    SL_CLEANUP(free_match)
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->steps = 0;
    regex->position = offset;
    int groups = pcre2_match(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, offset, 0, match,
                             regex->limits);
    if (groups == PCRE2_ERROR_NOMATCH || groups == PCRE2_ERROR_BADOFFSET)
        return 0;
    if (groups < 0)
        return sl_error_set(err, -E2BIG, "the regular expression takes too many steps");
    if (!ret)
        return 1;

    *ret = (sl_regex_match){0};
    const size_t *bounds = pcre2_get_ovector_pointer(match);
    for (size_t i = 0; i < SL_MIN((size_t)groups, SL_COUNT(ret->groups)); i++) {
        if (bounds[2 * i] != PCRE2_UNSET) {
            ret->groups[i].start = bounds[2 * i];
            ret->groups[i].end = bounds[2 * i + 1];
        }
    }
    return 1;
}

int sl_regex_test(const char *pattern, const char *text, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_regex *regex = NULL;
    int r = sl_regex_compile(&arena, pattern, &regex, err);
    return r < 0 ? r : sl_regex_find(regex, text, 0, NULL, err);
}
