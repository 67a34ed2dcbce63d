#include "domain/build_options.h"

#include <string.h>

#include "base/text.h"

#define SPACES " \t\r\n"

static bool takes_a_value(const char *name)
{
    return sl_one_of(name,
                     SL_STRINGS("--load-restrictor", "--load_restrictor", "--reorder",
                                "--helm-command", "--helm-kube-version", "--helm-api-versions",
                                "--mount", "--network-name", "--env", "-e", "--output", "-o"));
}

/* False if the option is refused. */
static bool take(sl_arena *arena, sl_build_options *options, const char *name, const char *value)
{
    if (sl_one_of(name, SL_STRINGS("--load-restrictor", "--load_restrictor"))) {
        options->unrestricted = sl_one_of(value, SL_STRINGS("LoadRestrictionsNone", "none"));
        return options->unrestricted ||
               sl_one_of(value, SL_STRINGS("LoadRestrictionsRootOnly", "rootOnly"));
    }
    if (sl_one_of(name, SL_STRINGS("--reorder", "--enable-managedby-label"))) {
        *SL_PUSH(arena, options->flags) =
            value ? sl_arena_format(arena, "%s=%s", name, value) : name;
        return true;
    }
    if (sl_equal(name, "--helm-api-versions") && value) {
        *SL_PUSH(arena, options->api_versions) = value;
        return true;
    }
    /* Charts are always inflated, and under Argo CD too they get the destination's version. */
    return sl_one_of(name, SL_STRINGS("--enable-helm", "--helm-debug", "--helm-kube-version",
                                      "--stack-trace")) ||
           (sl_equal(name, "--helm-command") && sl_equal(value, "helm"));
}

sl_build_options sl_build_options_parse(sl_arena *arena, const char *text)
{
    sl_build_options options = {0};
    char *rest = NULL;
    for (char *name = strtok_r(sl_arena_strdup(arena, sl_or(text, "")), SPACES, &rest); name;
         name = strtok_r(NULL, SPACES, &rest)) {
        char *value = strchr(name, '=');
        if (value)
            *value++ = '\0';
        else if (takes_a_value(name))
            value = strtok_r(NULL, SPACES, &rest);
        if (!take(arena, &options, name, value))
            *SL_PUSH(arena, options.refused) = name;
    }
    return options;
}
