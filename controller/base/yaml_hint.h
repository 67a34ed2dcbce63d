/* yaml_hint.h: names what is hard to see in YAML that was pasted or merged. libyaml says only that
 * it expected something else. */
#pragma once

#include <stddef.h>

/* What is wrong with one line, such as "a tab indents it; use spaces", or NULL. */
const char *sl_yaml_line_hint(const char *line, size_t length);

/* The same if the text begins with a character that only looks like a space. */
const char *sl_yaml_space_hint(const char *text, size_t length);
