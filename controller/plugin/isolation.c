#include "plugin/isolation.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "io/confine.h"

/* Bundled plugins take these settings from the controller's environment. */
#define BUNDLED_VARIABLES SL_STRINGS("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS")
/* A cluster may keep its CA beside the pod's token. */
#define CA_FILE_VARIABLES                                                                          \
    SL_STRINGS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

bool sl_is_isolated(const sl_plugin_spec *entry)
{
    return entry && (entry->isolate == SL_ISOLATE_YES ||
                     (entry->isolate == SL_ISOLATE_IF_POSSIBLE && sl_confine_available(NULL) == 0));
}

sl_strings sl_isolation_environment(sl_arena *arena, const sl_plugin_spec *entry,
                                    const char *folder)
{
    bool bundled = entry->source == SL_PLUGIN_BUNDLED;
    sl_strings changes = sl_confine_environment(arena, bundled, bundled ? BUNDLED_VARIABLES : NULL);
    *SL_PUSH(arena, changes) = sl_arena_format(arena, "HOME=%s", folder);
    *SL_PUSH(arena, changes) = sl_arena_format(arena, "TMPDIR=%s", folder);
    return changes;
}

int sl_isolation_rules(const char *program, char *const *env, const char *folder,
                       const char *socket, int *ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_confinement confinement = {folder, .socket = socket};
    *SL_PUSH(&arena, confinement.readable) = program;
    for (; *env; env++) {
        const char *equals = strchrnul(*env, '=');
        struct stat info;
        if (*equals &&
            sl_one_of(sl_arena_strndup(&arena, *env, (size_t)(equals - *env)), CA_FILE_VARIABLES) &&
            stat(equals + 1, &info) == 0 && S_ISREG(info.st_mode))
            *SL_PUSH(&arena, confinement.readable) = equals + 1;
    }
    int r = sl_confine_prepare(&confinement, ret, err);
    return r < 0 ? sl_error_wrap(err, r, "not started, since it cannot be isolated") : 0;
}
