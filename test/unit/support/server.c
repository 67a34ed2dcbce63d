#include "support/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/text.h"
#include "support/check.h"

struct server {
    int fd;
    server_fn *answer;
    pthread_t thread;
    char *url;
};

static bool is_complete(const sl_buf *request)
{
    const char *text = sl_buf_text(request);
    const char *end = strstr(text, "\r\n\r\n"), *length = strcasestr(text, "\nContent-Length:");
    return end && (!length || strlen(end + 4) >= strtoul(strchr(length, ':') + 1, NULL, 10));
}

/* Whether it was answered. */
static bool serve(const server *s, int connection)
{
    SL_AUTO_BUF request = {0}, response = {0};
    while (!is_complete(&request)) {
        char chunk[4096];
        ssize_t n = TEMP_FAILURE_RETRY(read(connection, chunk, sizeof chunk));
        if (n <= 0)
            return false;
        sl_buf_append(&request, chunk, (size_t)n);
    }
    s->answer(sl_buf_text(&request), &response);
    return response.length && send(connection, response.data, response.length, MSG_NOSIGNAL) > 0;
}

static void *run(void *userdata)
{
    const server *s = userdata;
    SL_AUTO_ARENA arena = {0};
    SL_LIST(int) unanswered = {0};
    for (int connection; (connection = accept4(s->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (serve(s, connection))
            close(connection);
        else
            *SL_PUSH(&arena, unanswered) = connection;
    }
    SL_EACH (connection, unanswered)
        close(*connection);
    return NULL;
}

server *server_start(server_fn *answer)
{
    setenv("no_proxy", "*", true);
    server *s = sl_alloc(sizeof *s);
    *s = (server){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), answer};
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    if (s->fd < 0 || bind(s->fd, (struct sockaddr *)&address, size) < 0 ||
        listen(s->fd, SOMAXCONN) < 0 || getsockname(s->fd, (struct sockaddr *)&address, &size) < 0)
        fail_msg("cannot listen on loopback");
    s->url = sl_format("http://127.0.0.1:%d", ntohs(address.sin_port));
    assert_int_equal(pthread_create(&s->thread, NULL, run, s), 0);
    return s;
}

void server_stop(server **pointer)
{
    server *s = SL_TAKE(*pointer);
    shutdown(s->fd, SHUT_RDWR);
    pthread_join(s->thread, NULL);
    close(s->fd);
    free(s->url);
    free(s);
}

const char *server_url(const server *s)
{
    return s->url;
}

void server_respond(sl_buf *response, int status, const char *headers, const char *body)
{
    sl_buf_printf(response, "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n%s",
                  status, strlen(body), headers, body);
}
