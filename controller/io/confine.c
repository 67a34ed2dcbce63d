#include "io/confine.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "io/file.h"

/* The build machine's headers may be older than the kernel that we run on. */
#define FS_OF_ABI_1 ((1ULL << 13) - 1)
#define FS_REFER (1ULL << 13)
#define FS_TRUNCATE (1ULL << 14)
#define FS_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3ULL

#define FS_READ                                                                                    \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define FS_ALL (FS_OF_ABI_1 | FS_REFER | FS_TRUNCATE | FS_RESOLVE_UNIX)
#define FS_OF_A_FILE                                                                               \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |   \
     FS_TRUNCATE | FS_RESOLVE_UNIX)

/* Disks under /dev would show every file to root. */
#define HIDDEN SL_STRINGS("/var/run/secrets", "/run/secrets", "/dev")
#define HIDDEN_IN_HOME                                                                             \
    SL_STRINGS(".kube", ".ssh", ".aws", ".azure", ".docker", ".netrc", ".git-credentials",         \
               ".config/gcloud", ".config/helm")
#define HIDDEN_BY_VARIABLE                                                                         \
    SL_STRINGS("KUBECONFIG", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE",         \
               "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AZURE_FEDERATED_TOKEN_FILE",             \
               "GOOGLE_APPLICATION_CREDENTIALS")
#define DEVICES SL_STRINGS("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
#define NAME_SERVICES SL_STRINGS("/run/systemd/resolve", "/run/nscd")

#define KEPT_VARIABLES                                                                             \
    SL_STRINGS("PATH", "LD_LIBRARY_PATH", "LANG", "LANGUAGE", "TZ", "TZDIR", "SSL_CERT_FILE",      \
               "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",      \
               "OPENSSL_CONF", "OPENSSL_MODULES", "RES_OPTIONS", "LOCALDOMAIN", "HOSTALIASES")
#define PROXY_VARIABLES SL_STRINGS("http_proxy", "https_proxy", "all_proxy", "no_proxy")

static struct {
    pthread_mutex_t lock;
    sl_map paths; /* only the keys count */
} registered = {PTHREAD_MUTEX_INITIALIZER};

typedef struct ruleset {
    sl_arena *arena;
    int fd;
    uint64_t handled;
    sl_strings hidden; /* absolute, and free of links up to their last part */
} ruleset;

void sl_confine_hide(const char *path)
{
    pthread_mutex_lock(&registered.lock);
    if (!sl_empty(path))
        sl_map_put(&registered.paths, path, &registered);
    pthread_mutex_unlock(&registered.lock);
}

void sl_confine_forget(const char *path)
{
    pthread_mutex_lock(&registered.lock);
    if (path)
        sl_map_remove(&registered.paths, path);
    pthread_mutex_unlock(&registered.lock);
}

static long landlock_abi(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int sl_confine_available(sl_error *err)
{
    if (landlock_abi() > 0)
        return 0;
    return sl_error_set(
        err, -ENOSYS, "%s",
        errno == EOPNOTSUPP
            ? "Landlock is turned off in this kernel: add it to the `lsm=` parameter"
            : "Landlock is not available: it needs Linux 5.13 or later, and a "
              "seccomp profile that allows it");
}

/* realpath(), but of a path whose end may not exist. The root is "". */
static const char *resolve(sl_arena *arena, const char *path, bool follow)
{
    const char *real = follow ? sl_arena_own(arena, realpath(path, NULL)) : NULL;
    if (real || sl_equal(path, "."))
        return sl_equal(real, "/") ? "" : sl_or(real, "");
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *parent =
        slash ? sl_or(sl_arena_strndup(arena, path, (size_t)(slash - path)), "/") : ".";
    parent = resolve(arena, parent, true);
    return sl_one_of(name, SL_STRINGS("", ".")) ? parent
                                                : sl_arena_format(arena, "%s/%s", parent, name);
}

/* A link is hidden with its target, since a file may take its place. */
static void hide(ruleset *rules, const char *path)
{
    *SL_PUSH(rules->arena, rules->hidden) = resolve(rules->arena, path, true);
    *SL_PUSH(rules->arena, rules->hidden) = resolve(rules->arena, path, false);
}

static void find_hidden(ruleset *rules)
{
    for (const char *const *path = HIDDEN; *path; path++)
        hide(rules, *path);
    const char *home = getenv("HOME");
    for (const char *const *name = HIDDEN_IN_HOME; *name && !sl_empty(home); name++) {
        const char *path = sl_arena_format(rules->arena, "%s/%s", home, *name);
        if (access(path, F_OK) == 0)
            hide(rules, path);
    }
    for (const char *const *name = HIDDEN_BY_VARIABLE; *name; name++) {
        sl_strings paths = sl_split(rules->arena, getenv(*name), ':');
        SL_EACH (path, paths)
            hide(rules, *path);
    }
    pthread_mutex_lock(&registered.lock);
    SL_MAP_EACH (each, &registered.paths)
        hide(rules, each->key);
    pthread_mutex_unlock(&registered.lock);
}

bool sl_confine_leaves_open(const char *path)
{
    SL_AUTO_ARENA arena = {0};
    ruleset rules = {&arena};
    find_hidden(&rules);
    const char *folder = resolve(&arena, path, true), *slash = strrchr(folder, '/');
    struct stat info;
    if (slash && stat(folder, &info) == 0 && !S_ISDIR(info.st_mode))
        folder = sl_arena_strndup(&arena, folder, (size_t)(slash - folder));
    SL_EACH (hidden, rules.hidden)
        if (sl_path_is_within(folder, *hidden) || sl_path_is_within(*hidden, folder))
            return false;
    return true;
}

/* A rule that cannot be made only takes access away, so failures are passed over. */
static void allow(const ruleset *rules, const char *path, int open_flags, uint64_t access)
{
    SL_AUTO_CLOSE int fd = path ? open(path, O_PATH | O_CLOEXEC | open_flags) : -1;
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || S_ISLNK(info.st_mode))
        return;
    struct landlock_path_beneath_attr rule = {
        access & rules->handled & (S_ISDIR(info.st_mode) ? FS_ALL : FS_OF_A_FILE), fd};
    if (rule.allowed_access)
        syscall(SYS_landlock_add_rule, rules->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* Landlock can only allow, and a folder only with all that is in it. So a folder that holds a
 * hidden path gets a rule for each of its other entries. A link needs none: its target decides. */
static void allow_all_but_hidden(const ruleset *rules, const char *path, uint64_t access)
{
    bool holds_hidden = false, holds_only_files = true;
    SL_EACH (hidden, rules->hidden) {
        const char *rest = sl_skip_prefix(*hidden, path);
        if (rest && !*rest)
            return;
        if (!rest || *rest != '/')
            continue;
        struct stat info;
        holds_hidden = true;
        holds_only_files &= stat(*hidden, &info) == 0 && S_ISREG(info.st_mode);
    }
    if (!holds_hidden || holds_only_files)
        allow(rules, path, O_NOFOLLOW, holds_hidden ? LANDLOCK_ACCESS_FS_READ_DIR : access);
    if (!holds_hidden)
        return;

    DIR *folder = opendir(sl_or(path, "/"));
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_type != DT_LNK && !sl_one_of(entry->d_name, SL_STRINGS(".", "..")))
            allow_all_but_hidden(rules, sl_arena_format(rules->arena, "%s/%s", path, entry->d_name),
                                 access);
    if (folder)
        closedir(folder);
}

int sl_confine_prepare(const sl_confinement *confinement, int *ret, sl_error *err)
{
    int r = sl_confine_available(err);
    if (r < 0)
        return r;
    long abi = landlock_abi();
    struct {
        uint64_t files, network, scoped;
    } handled = {FS_OF_ABI_1 | (abi >= 2 ? FS_REFER : 0) | (abi >= 3 ? FS_TRUNCATE : 0) |
                     (abi >= 9 ? FS_RESOLVE_UNIX : 0),
                 .scoped = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0};
    SL_AUTO_ARENA arena = {0};
    ruleset rules = {&arena, (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                     handled.files};
    if (rules.fd < 0)
        return sl_error_errno(err, "cannot make Landlock's rules");

    find_hidden(&rules);
    allow_all_but_hidden(&rules, "", FS_READ);
    /* POSIX semaphores are files there, and Python's multiprocessing needs them. */
    allow_all_but_hidden(&rules, "/dev/shm", FS_ALL & ~FS_RESOLVE_UNIX);
    for (const char *const *path = DEVICES; *path; path++)
        allow(&rules, *path, 0, FS_ALL);
    for (const char *const *path = NAME_SERVICES; *path; path++)
        allow(&rules, *path, 0, FS_RESOLVE_UNIX);
    SL_EACH (path, confinement->readable)
        allow(&rules, *path, 0, FS_READ);
    allow(&rules, confinement->socket, O_NOFOLLOW, FS_RESOLVE_UNIX);
    allow(&rules, confinement->folder, 0, FS_ALL);
    *ret = rules.fd;
    return 0;
}

/* Root's capabilities would read the controller's memory past Landlock. The one that is kept only
 * overrides the modes of files, so that root can still run a program that another user owns. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2] = {0}, kept[2] = {0};
    if (syscall(SYS_capget, &header, held) < 0)
        return false;
    kept[0].effective = kept[0].permitted = held[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
    return syscall(SYS_capset, &header, kept) == 0;
}

bool sl_confine_enter(int rules)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && drop_capabilities() &&
           syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

sl_strings sl_confine_environment(sl_arena *arena, bool trusted, const char *const *also)
{
    sl_strings removed = {0};
    for (char **variable = environ; *variable; variable++) {
        const char *name = sl_arena_strndup(arena, *variable, strcspn(*variable, "="));
        bool kept = sl_one_of(sl_lower(sl_arena_strdup(arena, name)), PROXY_VARIABLES)
                        ? trusted || !strchr(*variable, '@')
                        : sl_one_of(name, KEPT_VARIABLES) || sl_skip_prefix(name, "LC_") ||
                              (also && sl_one_of(name, also));
        if (!kept)
            *SL_PUSH(arena, removed) = name;
    }
    return removed;
}
