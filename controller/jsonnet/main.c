/* The program that evaluates one Jsonnet file for a render, and prints its JSON.
 *
 * It is a process of its own so that a render's limits of memory and CPU time apply to it. The
 * `jsonnet` command would not do, since it lets a file import any other on the machine. Its
 * argument names a file with
 *
 *     {root, file, paths: [FOLDER], extVars: [{name, value, code}], tlas: [the same]} */

#include <jansson.h>
#include <libjsonnet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static struct JsonnetVm *vm;
static json_t *order;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The library frees what it is given. */
static char *copy(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(jsonnet_realloc(vm, NULL, size), text, size);
}

/* A file outside of the root is treated as one that does not exist. The caller frees the path. */
static char *find_in(const char *folder, const char *name)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s", name[0] == '/' ? "" : folder, name) < 0)
        return NULL;
    char *real = realpath(path, NULL);
    free(path);
    const char *root = text_at(order, "root");
    struct stat info;
    if (real && strncmp(real, root, strlen(root)) == 0 && real[strlen(root)] == '/' &&
        stat(real, &info) == 0 && S_ISREG(info.st_mode))
        return real;
    free(real);
    return NULL;
}

/* Beside the file that imports it, then in the paths, the last first. */
static char *find(const char *base, const char *name)
{
    char *path = find_in(base[0] ? base : ".", name);
    const json_t *paths = json_object_get(order, "paths");
    for (size_t i = json_array_size(paths); !path && i > 0; i--)
        path = find_in(json_string_value(json_array_get(paths, i - 1)), name);
    return path;
}

/* On failure *ret is the error. Either way a NUL follows it. */
static bool load(const char *base, const char *name, char **ret_path, char **ret,
                 size_t *ret_length)
{
    char *path = find(base, name);
    FILE *file = path ? fopen(path, "re") : NULL;
    struct stat info;
    bool opened = file && fstat(fileno(file), &info) == 0;
    if (opened) {
        *ret_path = copy(path);
        *ret = jsonnet_realloc(vm, NULL, (size_t)info.st_size + 1);
        *ret_length = fread(*ret, 1, (size_t)info.st_size, file);
        (*ret)[*ret_length] = '\0';
    } else {
        *ret = copy("it is not in the source; is its folder in directory.jsonnet.libs?");
        *ret_length = strlen(*ret);
    }
    if (file)
        fclose(file);
    free(path);
    return opened;
}

#ifdef IMPORTS_HAVE_A_LENGTH
static int on_import(__attribute__((unused)) void *context, const char *base, const char *name,
                     char **ret_path, char **ret, size_t *ret_length)
{
    return !load(base, name, ret_path, ret, ret_length);
}
#else
static char *on_import(__attribute__((unused)) void *context, const char *base, const char *name,
                       char **ret_path, int *ret_success)
{
    char *content = NULL;
    *ret_success = load(base, name, ret_path, &content, &(size_t){0});
    return content;
}
#endif

typedef void bind_fn(struct JsonnetVm *vm, const char *name, const char *value);

static void bind_all(const char *key, bind_fn *as_text, bind_fn *as_code)
{
    size_t index;
    json_t *variable;
    json_array_foreach (json_object_get(order, key), index, variable) {
        bind_fn *bind = json_is_true(json_object_get(variable, "code")) ? as_code : as_text;
        bind(vm, text_at(variable, "name"), text_at(variable, "value"));
    }
}

int main(int argc, char **argv)
{
    order = argc == 2 ? json_load_file(argv[1], 0, NULL) : NULL;
    if (!order) {
        fputs("only the Sluice controller runs this program\n", stderr);
        return 2;
    }
    vm = jsonnet_make();
    jsonnet_max_trace(vm, 4);
    jsonnet_import_callback(vm, on_import, NULL);
    bind_all("extVars", jsonnet_ext_var, jsonnet_ext_code);
    bind_all("tlas", jsonnet_tla_var, jsonnet_tla_code);

    int failed = 0;
    const char *result = jsonnet_evaluate_file(vm, text_at(order, "file"), &failed);
    return fputs(result, failed ? stderr : stdout) < 0 || fflush(stdout) != 0 || failed;
}
