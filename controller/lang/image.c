#include "lang/image.h"

#include <string.h>

/* Ends a text at the separator, and returns what followed it. */
static char *cut_at(char *separator)
{
    if (!separator)
        return NULL;
    *separator = '\0';
    return separator + 1;
}

sl_image sl_image_parse(sl_arena *arena, const char *text)
{
    char *name = sl_arena_strdup(arena, text);
    char *new_name = cut_at(strchr(name, '=')), *image = new_name ? new_name : name;
    const char *digest = cut_at(strchr(image, '@'));
    /* A colon before the last slash is a registry's port. */
    char *last_part = strrchr(image, '/');
    const char *tag = cut_at(strchr(last_part ? last_part : image, ':'));
    return (sl_image){name, new_name, tag, digest};
}
