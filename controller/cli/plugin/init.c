/* `sluice plugin init` writes a plugin from the files of plugin-sdk/templates. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "io/file.h"
#include "io/reexec.h"

#define LANGUAGES "c, python, go or shell"
#define NAME_RULE                                                                                  \
    "a name is up to 63 letters, digits, '-', '_' and '.', and begins and ends with a letter or "  \
    "digit"
/* The templates put paths between double quotes, for the shell, make and go.mod, and in PATH. */
#define UNQUOTABLE "\"$`\\#:\n"

extern const sl_embedded sl_plugin_templates[];

typedef struct language {
    const char *name;
    const char *scheme, *program; /* of the location of the finished plugin */
    const char *sdk;              /* a file that its SDK has, if it needs one */
} language;

static const language languages[] = {
    {"c", "file", "build/my-plugin", "@LIBDIR@/libsluice-plugin.a"},
    {"python", "file", "plugin.py", "@DATADIR@/sluice/sdk/python/pyproject.toml"},
    {"go", "file", "build/my-plugin", "@DATADIR@/sluice/sdk/go/go.mod"},
    {"shell", "script", "plugin.sh", NULL},
};

typedef struct project {
    sl_arena *arena;
    const language *language;
    const char *folder, *name;
    const char *prefix; /* of this installation */
} project;

typedef SL_LIST(sl_embedded) file_list;

static const char *installed(const project *p, const char *folder)
{
    return *folder == '/' ? folder : sl_arena_format(p->arena, "%s/%s", p->prefix, folder);
}

static const char *fill(const project *p, const char *text)
{
    const language *lang = p->language;
    bool is_script = sl_equal(lang->scheme, "script");
    /* In this order, since the first ones bring in the name, and a path may hold it too. */
    const char *const edits[][2] = {
        {"@CHECKED@", is_script ? "script://./@PROGRAM@" : "./@PROGRAM@"},
        {"@PROGRAM@", lang->program},
        {"@SCHEME@", lang->scheme},
        {"my-plugin", p->name},
        {"\"../../go\"", "\"@DATADIR@/sluice/sdk/go\""},
        {"@PREFIX@", p->prefix},
        {"@DATADIR@", installed(p, SLUICE_DATADIR)},
        {"@LIBDIR@", installed(p, SLUICE_LIBDIR)},
    };
    for (size_t i = 0; i < SL_COUNT(edits); i++)
        text = sl_arena_own(p->arena, sl_replace_all(text, edits[i][0], edits[i][1]));
    return text;
}

static int find_installation(project *p, sl_error *err)
{
    const char *prefix = p->prefix = sl_install_prefix(p->arena);
    if (strpbrk(prefix, UNQUOTABLE))
        return sl_error_set(err, -EINVAL,
                            "the plugin's files cannot name %s, where sluice is installed: move it "
                            "to a path without any of \" $ ` \\ # :",
                            prefix);

    const char *const needed[] = {p->language->sdk, "@DATADIR@/sluice/sandbox/pyproject.toml"};
    for (size_t i = 0; i < SL_COUNT(needed); i++) {
        if (needed[i] && access(fill(p, needed[i]), R_OK) != 0)
            return sl_error_set(err, -ENOENT,
                                "there is no %s: install the whole package, with its SDKs",
                                fill(p, needed[i]));
    }
    return 0;
}

/* Each file's path and text. The language's README is a part of the common one. */
static file_list files_of(const project *p)
{
    const char *own = sl_arena_format(p->arena, "%s/", p->language->name), *readme = "";
    file_list files = {0};
    for (const sl_embedded *file = sl_plugin_templates; file->name; file++) {
        const char *name = sl_skip_prefix(file->name, own);
        if (sl_equal(name, "README.md"))
            readme = file->text;
        else if (name || (name = sl_skip_prefix(file->name, "common/")))
            *SL_PUSH(p->arena, files) = (sl_embedded){name, file->text};
    }
    SL_EACH (file, files) {
        file->name = sl_arena_format(p->arena, "%s/%s", p->folder, file->name);
        file->text =
            fill(p, sl_arena_own(p->arena, sl_replace_all(file->text, "@LANGUAGE@", readme)));
    }
    return files;
}

static int refuse_existing(const project *p, file_list files, sl_error *err)
{
    sl_strings existing = {0};
    SL_EACH (file, files)
        if (lstat(file->name, &(struct stat){0}) == 0)
            *SL_PUSH(p->arena, existing) = sl_last_part(file->name);
    if (existing.count == 0)
        return 0;
    return sl_error_set(err, -EEXIST,
                        "the folder %s has %s already, so nothing was written: name another folder",
                        p->folder, sl_join(p->arena, existing, ", "));
}

/* sl_folder_make() would make them private, and these are a person's own source. */
static int make_folders(const project *p, sl_error *err)
{
    char *path = sl_arena_format(p->arena, "%s/", p->folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) < 0 && errno != EEXIST)
            return sl_error_errno(err, "cannot make the folder %s", path);
        *slash = '/';
    }
    return 0;
}

static int create(const sl_embedded *file, sl_error *err)
{
    mode_t mode = sl_skip_prefix(file->text, "#!") ? 0777 : 0666;
    SL_AUTO_CLOSE int fd = open(file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return sl_error_errno(err, "cannot make %s", file->name);
    if (dprintf(fd, "%s", file->text) >= 0)
        return 0;
    int r = sl_error_errno(err, "cannot write %s", file->name);
    unlink(file->name);
    return r;
}

/* Writes all of the files, or none. */
static int write_files(const project *p, file_list files, sl_error *err)
{
    int r = refuse_existing(p, files, err);
    if (r == 0)
        r = make_folders(p, err);
    size_t written = 0;
    while (r == 0 && written < files.count && (r = create(&files.items[written], err)) == 0)
        written++;
    while (r < 0 && written > 0)
        unlink(files.items[--written].name);
    return r;
}

static const char *name_of_folder(sl_arena *arena, const char *folder)
{
    sl_strings parts = sl_split(arena, folder, '/');
    if (parts.count && sl_one_of(parts.items[parts.count - 1], SL_STRINGS(".", "..")))
        parts = sl_split(arena, sl_arena_own(arena, realpath(folder, NULL)), '/');
    return parts.count ? parts.items[parts.count - 1] : "";
}

static int run(const sl_args *args)
{
    project p = {args->arena, .folder = args->operands.count ? args->operands.items[0] : "."};
    for (size_t i = 0; i < SL_COUNT(languages); i++) {
        if (sl_equal(languages[i].name, sl_arg(args, "lang")))
            p.language = &languages[i];
    }
    if (!p.language)
        return sl_misuse(args, "--lang must be " LANGUAGES);
    if (sl_empty(p.folder))
        return sl_misuse(args, "the folder's name is empty");
    while (p.folder[1] && sl_ends_with(p.folder, "/"))
        p.folder = sl_arena_strndup(p.arena, p.folder, strlen(p.folder) - 1);

    const char *given = sl_arg(args, "name");
    p.name = given ? given : name_of_folder(p.arena, p.folder);
    if (sl_regex_test("^[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?\\z", p.name, NULL) != 1)
        return sl_misuse(args, "\"%s\" cannot name a plugin: " NAME_RULE "%s", p.name,
                         given ? "" : ". To keep that folder, add --name");

    sl_error err;
    if (find_installation(&p, &err) < 0)
        return sl_fail("%s", err.text);
    file_list files = files_of(&p);
    if (write_files(&p, files, &err) < 0)
        return sl_fail("%s", err.text);

    SL_EACH (file, files)
        sl_print_escaped("wrote %s\n", file->name);
    sl_print_escaped("\n%s/README.md has the commands that build and test it.\n", p.folder);
    return SL_EXIT_OK;
}

const sl_subcommand sl_plugin_init_command = {
    .name = "plugin init",
    .operands = "[FOLDER]",
    .max_operands = 1,
    .summary = "Write a new plugin, with a unit test and an end-to-end test",
    .examples = "sluice plugin init --lang python change-ticket\n"
                "sluice plugin init --lang shell --name change-ticket    # in this folder\n",
    .flags =
        (const sl_flag[]){
            {"lang", 0, "LANGUAGE", "One of " LANGUAGES},
            {"name", 0, "NAME", "The plugin's name; else the folder's"},
            {0},
        },
    .run = run,
};
