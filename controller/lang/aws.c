#include "lang/aws.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"

/* The first part has no digit. That leaves out "s3-us-west-2", where anyone can name a host. */
#define REGION "([a-z]{2,4}(?:-[a-z]{1,16}){1,2}-[0-9]{1,2})"
#define DOMAIN "\\.amazonaws\\.com(?:\\.cn)?"

/* ---- Names. */

/* To PCRE2, a byte that is not UTF-8 ends the text, so an anchor would not see what follows. */
static bool is_text(const char *text)
{
    return text && sl_utf8_valid(text, strlen(text));
}

static bool matches(const char *pattern, const char *text)
{
    return is_text(text) && sl_regex_test(pattern, text, NULL) > 0;
}

static const char *first_group(sl_arena *arena, const char *pattern, const char *text)
{
    sl_regex *regex = NULL;
    sl_regex_match match;
    if (!is_text(text) || sl_regex_compile(arena, pattern, &regex, NULL) < 0 ||
        sl_regex_find(regex, text, 0, &match, NULL) <= 0)
        return NULL;
    return sl_arena_strndup(arena, text + match.groups[1].start,
                            match.groups[1].end - match.groups[1].start);
}

bool sl_aws_is_region(const char *text)
{
    return matches("^" REGION "\\z", text);
}

bool sl_aws_is_role(const char *arn)
{
    return matches("^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]{1,1024}\\z", arn);
}

const char *sl_aws_ecr_region(sl_arena *arena, const char *host)
{
    return sl_or(
        first_group(arena, "^[0-9]{12}\\.dkr\\.ecr(?:-fips)?\\." REGION DOMAIN "\\z", host),
        first_group(arena, "^[0-9]{12}\\.dkr-ecr(?:-fips)?\\." REGION "\\.on\\.aws\\z", host));
}

const char *sl_aws_workspace_region(sl_arena *arena, const char *url)
{
    return first_group(arena,
                       "^https://aps-workspaces(?:-fips)?\\." REGION "(?:" DOMAIN "|\\.api\\.aws)"
                       "/workspaces/[A-Za-z0-9_-]+/*\\z",
                       url);
}

const char *sl_aws_eks_region(sl_arena *arena, const char *url)
{
    return first_group(
        arena, "\\." REGION "\\.(?:eks" DOMAIN "|api\\.aws|api\\.amazonwebservices\\.com\\.cn)\\b",
        url);
}

const char *sl_aws_public_url(sl_arena *arena, const char *service, const char *region)
{
    const char *domain = sl_skip_prefix(region, "cn-")     ? "amazonaws.com.cn"
                         : sl_skip_prefix(region, "eusc-") ? "amazonaws.eu"
                                                           : "amazonaws.com";
    return sl_arena_format(arena, "https://%s.%s.%s/", service, region, domain);
}

bool sl_aws_is_container_origin(const char *origin)
{
    return sl_skip_prefix(origin, "https://") ||
           matches("^http://(?:localhost|127(?:\\.[0-9]{1,3}){3}|\\[::1\\]|169\\.254\\.170\\.23|"
                   "\\[fd00:ec2::23\\]):[0-9]+\\z",
                   origin);
}

/* ---- Answers. */

static const char *unescape_xml(sl_arena *arena, const char *text)
{
    static const char *const entities[][2] = {{"&lt;", "<"},   {"&gt;", ">"},  {"&quot;", "\""},
                                              {"&apos;", "'"}, {"&#39;", "'"}, {"&amp;", "&"}};
    for (size_t i = 0; i < SL_COUNT(entities); i++)
        text = sl_arena_own(arena, sl_replace_all(text, entities[i][0], entities[i][1]));
    return text;
}

/* An answer, which has `json` unless it is XML. */
typedef struct answer {
    sl_arena *arena;
    const char *body;
    const json_t *json;
} answer;

static answer answer_of(sl_arena *arena, const char *body)
{
    return (answer){arena, body, sl_arena_json(arena, sl_json_load(body))};
}

/* The elements that are wanted hold only text, have no attributes, and occur once. */
static const char *member(answer from, const char *name)
{
    if (from.json)
        return sl_json_str(from.json, name);
    const char *tag = sl_arena_format(from.arena, "<%s>", name);
    const char *text = sl_after(from.body, tag);
    const char *end = text ? strchr(text, '<') : NULL;
    if (!end || !sl_skip_prefix(sl_skip_prefix(end, "</"), tag + 1))
        return NULL;
    return unescape_xml(from.arena,
                        sl_trim(sl_arena_strndup(from.arena, text, (size_t)(end - text))));
}

bool sl_aws_is_key(const char *text)
{
    return matches("^[!-~]+\\z", text);
}

int sl_aws_keys_parse(sl_arena *arena, const char *body, sl_aws_keys *ret, sl_error *err)
{
    answer from = answer_of(arena, body);
    sl_aws_keys keys = {member(from, "AccessKeyId"), member(from, "SecretAccessKey"),
                        member(from, from.json ? "Token" : "SessionToken"),
                        sl_time_parse(member(from, "Expiration"))};
    const char *missing = !sl_aws_is_key(keys.id)       ? "AccessKeyId"
                          : !sl_aws_is_key(keys.secret) ? "SecretAccessKey"
                          : !sl_aws_is_key(keys.token)  ? "session token"
                          : keys.expires_ms <= 0        ? "Expiration"
                                                        : NULL;
    if (missing)
        return sl_error_set(err, -EBADMSG, "the answer has no valid %s", missing);
    *ret = keys;
    return 0;
}

sl_aws_fault sl_aws_fault_parse(sl_arena *arena, const char *type, const char *body)
{
    answer from = answer_of(arena, body);
    /* A type may be "namespace#Code", "Code:URL" or "Code;Sender". */
    const char *code = sl_or(type, sl_or(member(from, "__type"), sl_or(member(from, "Code"), "")));
    code = sl_arena_strndup(arena, code, strcspn(code, ":;\r\n"));
    const char *hash = strrchr(code, '#');
    const char *message = sl_or(member(from, "Message"), sl_or(member(from, "message"), ""));
    return (sl_aws_fault){hash ? hash + 1 : code,
                          sl_arena_strndup(arena, message, strcspn(message, "\r\n"))};
}

bool sl_aws_is_throttled(int status, sl_aws_fault fault)
{
    return status == 429 ||
           sl_one_of(fault.code, SL_STRINGS("Throttling", "ThrottlingException",
                                            "RequestLimitExceeded", "TooManyRequestsException"));
}
