/* The life of the process: where to listen, the handshake, and signals. */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "rpc.h"

#define EXIT_MISUSE 2
#define STOP_GRACE_SECONDS 3 /* the controller sends SIGKILL after 5 */

typedef struct endpoint {
    char path[sizeof((struct sockaddr_un){0}.sun_path)];
    bool is_child; /* of the controller, which waits for the handshake */
} endpoint;

static sem_t stop_requested;

static void request_stop(int number)
{
    (void)number;
    int saved = errno;
    sem_post(&stop_requested);
    errno = saved;
}

static void do_nothing(int number)
{
    (void)number;
}

/* Handlers, because programs that the plugin runs would inherit a mask or SIG_IGN. */
static void catch_signals(void)
{
    sem_init(&stop_requested, 0, 0);
    const struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    const struct sigaction survive = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGPIPE, &survive, NULL);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* Returns what is wrong, or NULL. */
static const char *choose_endpoint(endpoint *ret)
{
    const char *directory = variable("PLUGIN_UNIX_SOCKET_DIR");
    const char *sidecar = variable("SLUICE_PLUGIN_SOCKET");
    int length = 0;

    ret->is_child = strcmp(variable("SLUICE_PLUGIN"), "1") == 0 && *directory;
    if (ret->is_child)
        length = snprintf(ret->path, sizeof ret->path, "%s/%d.sock", directory, (int)getpid());
    else if (*sidecar)
        length = snprintf(ret->path, sizeof ret->path, "%s", sidecar);
    else
        return "this is a Sluice plugin, which the controller starts. Try it with `sluice plugin "
               "check`, or set SLUICE_PLUGIN_SOCKET to serve as a sidecar";
    return (size_t)length < sizeof ret->path ? NULL : "the socket's path is over 107 bytes long";
}

static const char *check_plugin(const sluice_plugin *plugin)
{
    if (!plugin->type || !*plugin->type)
        return "sluice_plugin.type is not set";
    if (!plugin->step_run && !plugin->metric_run && !plugin->router_route)
        return "sluice_plugin has neither step_run nor metric_run nor router_route";
    if (plugin->router_route && !plugin->router_describe)
        return "sluice_plugin has router_route but no router_describe";
    return NULL;
}

static int serve(const sluice_plugin *plugin)
{
    endpoint at = {0};
    const char *problem = check_plugin(plugin);
    if (!problem)
        problem = choose_endpoint(&at);
    if (problem) {
        (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, problem);
        return EXIT_MISUSE;
    }

    json_object_seed(0); /* jansson asks for this before threads start */
    catch_signals();
    sluice__server *server = sluice__server_start(plugin, at.path);
    if (!server) {
        (void)fprintf(stderr, "%s: cannot listen on %s\n", plugin->type, at.path);
        return EXIT_FAILURE;
    }

    /* stdout is a pipe to the controller's log, which should get each line as it is printed. */
    (void)fflush(stdout);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (at.is_child)
        printf("1|1|unix|%s|grpc\n", at.path);
    (void)fflush(stdout);

    while (sem_wait(&stop_requested) != 0)
        continue;
    if (!sluice__server_stop(server, STOP_GRACE_SECONDS)) {
        /* Exit handlers would tear down libraries under the threads that still use them. */
        (void)fprintf(stderr, "%s: stopping with calls unfinished\n", plugin->type);
        _exit(EXIT_SUCCESS);
    }
    return EXIT_SUCCESS;
}

int sluice_serve_sized(const sluice_plugin *plugin, size_t size)
{
    sluice_plugin whole = {0};
    memcpy(&whole, plugin, size < sizeof whole ? size : sizeof whole);
    return serve(&whole);
}

/* Code that was compiled with the header of version 0.1 calls this symbol. */
#undef sluice_serve
int sluice_serve(const sluice_plugin *plugin)
{
    return sluice_serve_sized(plugin, offsetof(sluice_plugin, step_validate));
}
