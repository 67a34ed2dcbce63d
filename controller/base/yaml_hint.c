#include "base/yaml_hint.h"

#include <stdbool.h>
#include <string.h>

#include "base/macro.h"

#define USE_A_SPACE "; type an ordinary space"

static const struct hint {
    const char *bytes, *words;
} spaces[] = {
    {"\u00a0", "it has a no-break space (U+00A0)" USE_A_SPACE},
    {"\u2002", "it has an en space (U+2002)" USE_A_SPACE},
    {"\u2003", "it has an em space (U+2003)" USE_A_SPACE},
    {"\u202f", "it has a narrow no-break space (U+202F)" USE_A_SPACE},
    {"\u3000", "it has an ideographic space (U+3000)" USE_A_SPACE},
    {"\u200b", "it has a zero-width space (U+200B); remove it"},
};

static const struct hint openings[] = {
    {"```", "it is a Markdown fence (```); remove it"},
    {"~~~", "it is a Markdown fence (~~~); remove it"},
    {"<<<<<<< ", "it is a marker of a Git merge conflict"},
    {">>>>>>> ", "it is a marker of a Git merge conflict"},
};

static bool begins_with(const char *text, size_t length, const char *bytes)
{
    return length >= strlen(bytes) && memcmp(text, bytes, strlen(bytes)) == 0;
}

const char *sl_yaml_space_hint(const char *text, size_t length)
{
    for (size_t i = 0; i < SL_COUNT(spaces); i++)
        if (begins_with(text, length, spaces[i].bytes))
            return spaces[i].words;
    return NULL;
}

const char *sl_yaml_line_hint(const char *line, size_t length)
{
    size_t at = 0;
    for (; at < length && (line[at] == ' ' || line[at] == '-' || line[at] == '\t'); at++)
        if (line[at] == '\t')
            return "a tab indents it; use spaces";
    for (size_t i = 0; i < SL_COUNT(openings); i++)
        if (begins_with(line + at, length - at, openings[i].bytes))
            return openings[i].words;

    /* In the middle of a value, such a space is meant. */
    for (size_t first = at; at < length; at++) {
        const char *hint =
            at == first || line[at - 1] == ':' ? sl_yaml_space_hint(line + at, length - at) : NULL;
        if (hint)
            return hint;
    }
    return NULL;
}
