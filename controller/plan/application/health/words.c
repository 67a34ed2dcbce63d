#include "plan/application/health/words.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* A longer text is a message, in which any word may come up. */
#define MAX_BYTES 100

static const char *const final[] = {"failed", "failure", "invalid", "rejected", NULL};
static const char *const bad[] = {
    "broken",  "crashed", "degraded", "denied",   "err",       "error",
    "errored", "errors",  "fail",     "failed",   "failing",   "failure",
    "faulted", "invalid", "refused",  "rejected", "unhealthy", NULL,
};
static const char *const busy[] = {
    "creating",   "deploying", "initializing", "installing",   "pending",
    "processing", "progress",  "progressing",  "provisioning", "reconciling",
    "restarting", "scaling",   "starting",     "unavailable",  "unknown",
    "updating",   "upgrading", "waiting",      NULL,
};
static const char *const good[] = {
    "accepted",  "active",     "applied",     "available", "bound",      "complete",
    "completed", "deployed",   "established", "green",     "healthy",    "installed",
    "ok",        "programmed", "provisioned", "ready",     "reconciled", "running",
    "succeeded", "success",    "successful",  "synced",    "valid",      NULL,
};

static bool begins_word(const unsigned char *at)
{
    return !isalpha(at[-1]) || (isupper(at[0]) && (islower(at[-1]) || islower(at[1])));
}

static sl_strings words_of(sl_arena *arena, const char *text)
{
    sl_strings words = {0};
    const unsigned char *at = (const unsigned char *)text;
    while (*at) {
        size_t length = isalpha(*at) ? 1 : 0;
        while (length > 0 && isalpha(at[length]) && !begins_word(at + length))
            length++;
        if (length > 0)
            *SL_PUSH(arena, words) = sl_lower(sl_arena_strndup(arena, (const char *)at, length));
        at += SL_MAX(length, 1);
    }
    return words;
}

static app_tone tone_of_word(const char *word, const char *before)
{
    bool negated = sl_one_of(before, SL_STRINGS("no", "not", "without"));
    if (sl_one_of(word, good))
        return negated ? APP_TONE_BUSY : APP_TONE_GOOD;
    /* "UpgradePending" is said of something that works, and may wait for a person. */
    if (negated || (*before && sl_equal(word, "pending")))
        return APP_TONE_NONE;
    return sl_one_of(word, bad)    ? APP_TONE_BAD
           : sl_one_of(word, busy) ? APP_TONE_BUSY
                                   : APP_TONE_NONE;
}

app_tone app_tone_of(sl_arena *arena, const char *text)
{
    sl_strings words = words_of(arena, text && strlen(text) <= MAX_BYTES ? text : "");
    if (words.count == 1 && sl_one_of(words.items[0], final))
        return APP_TONE_FINAL;
    /* Alone it is a traffic light, but it is also half of "Red Hat". */
    if (words.count == 1 && sl_equal(words.items[0], "red"))
        return APP_TONE_BAD;
    app_tone worst = APP_TONE_NONE;
    for (size_t i = 0; i < words.count; i++) {
        app_tone tone = tone_of_word(words.items[i], i ? words.items[i - 1] : "");
        worst = SL_MAX(worst, tone);
    }
    return worst;
}
