#include "lang/image.h"

#include <string.h>

#include "base/text.h"

sl_image sl_image_parse(sl_arena *arena, const char *text)
{
    char *new_name = sl_arena_strdup(arena, text);
    char *name = strsep(&new_name, "=");
    char *digest = new_name ? new_name : name;
    /* A colon before the last slash is a registry's port. */
    char *tag = (char *)sl_last_part(strsep(&digest, "@"));
    strsep(&tag, ":");
    return (sl_image){name, new_name, tag, digest};
}
