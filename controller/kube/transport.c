#include "kube/transport.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "io/handle.h"

#define MAX_BODY_BYTES (256 * SL_MIB)

struct sl_transfer {
    /* curl's own timeout does not run while a transfer waits for a connection. */
    uv_timer_t deadline;
    sl_transport *transport;
    CURL *curl;
    struct curl_slist *headers;
    const sl_transfer_handler *handler;
    void *userdata;

    sl_buf body;
    bool ended, is_ready;
    int code;
    const char *why;
    TAILQ_ENTRY(sl_transfer) in_all, in_ready;
};

struct sl_transport {
    uv_timer_t timer;
    CURLM *multi;
    size_t load;
    TAILQ_HEAD(, sl_transfer) all, ready;
};

static void announce(sl_transfer *transfer)
{
    if (!transfer->is_ready)
        TAILQ_INSERT_TAIL(&transfer->transport->ready, transfer, in_ready);
    transfer->is_ready = true;
}

static void end(sl_transfer *transfer, int code, const char *why)
{
    if (transfer->ended)
        return;
    curl_multi_remove_handle(transfer->transport->multi, transfer->curl);
    uv_timer_stop(&transfer->deadline);
    transfer->ended = true;
    transfer->code = code;
    transfer->why = why;
    announce(transfer);
}

void sl_transfer_cancel(sl_transfer *transfer)
{
    sl_transport *transport = transfer->transport;
    end(transfer, -ECANCELED, NULL);
    if (transfer->is_ready)
        TAILQ_REMOVE(&transport->ready, transfer, in_ready);
    TAILQ_REMOVE(&transport->all, transfer, in_all);
    transport->load--;
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    sl_buf_done(&transfer->body);
    sl_handle_free(&transfer->deadline);
}

/* A transfer or a transport that a callback closes stays in memory until the loop's next turn. */
static void deliver(sl_transport *transport)
{
    for (sl_transfer *transfer; (transfer = TAILQ_FIRST(&transport->ready));) {
        TAILQ_REMOVE(&transport->ready, transfer, in_ready);
        transfer->is_ready = false;
        if (transfer->handler->data && transfer->body.length)
            transfer->handler->data(transfer->curl, &transfer->body, transfer->userdata);
        if (!transfer->ended || uv_is_closing((uv_handle_t *)&transfer->deadline))
            continue;
        transfer->handler->done(transfer->curl, transfer->code, transfer->why, &transfer->body,
                                transfer->userdata);
        sl_transfer_cancel(transfer);
    }
}

static int code_of(CURLcode result)
{
    switch (result) {
    case CURLE_OK:
        return 0;
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return -ECONNRESET;
    default:
        return -EIO;
    }
}

static void drive(sl_transport *transport, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(transport->multi, socket, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(transport->multi, &count));) {
        char *transfer = NULL;
        CURLcode result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        if (result == CURLE_WRITE_ERROR)
            end((sl_transfer *)transfer, -E2BIG, "the reply is larger than 256 MiB");
        else
            end((sl_transfer *)transfer, code_of(result), curl_easy_strerror(result));
    }
    deliver(transport);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    uv_os_fd_t fd = -1;
    uv_fileno((uv_handle_t *)poll, &fd);
    int flags = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    drive(poll->data, fd, status < 0 ? CURL_CSELECT_ERR : flags);
}

static int on_socket(CURL *curl, curl_socket_t socket, int what, void *userdata, void *assigned)
{
    (void)curl;
    sl_transport *transport = userdata;
    uv_poll_t *poll = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (poll)
            sl_handle_free(poll);
        return 0;
    }
    if (!poll) {
        poll = sl_alloc(sizeof *poll);
        if (uv_poll_init_socket(transport->timer.loop, poll, socket) < 0) {
            free(poll);
            return 0; /* the transfer's deadline will end it */
        }
        poll->data = transport;
        curl_multi_assign(transport->multi, socket, poll);
    }
    uv_poll_start(
        poll, (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
        on_ready);
    return 0;
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long ms, void *userdata)
{
    (void)multi;
    sl_transport *transport = userdata;
    if (ms >= 0 || !TAILQ_EMPTY(&transport->ready))
        sl_timer_in(&transport->timer, on_timer, TAILQ_EMPTY(&transport->ready) ? ms : 0);
    else
        uv_timer_stop(&transport->timer);
    return 0;
}

static void open_multi(sl_transport *transport)
{
    transport->multi = curl_multi_init();
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
}

sl_transport *sl_transport_new(uv_loop_t *loop)
{
    sl_transport *transport = sl_alloc(sizeof *transport);
    sl_timer_init(loop, &transport->timer, transport);
    TAILQ_INIT(&transport->all);
    TAILQ_INIT(&transport->ready);
    open_multi(transport);
    return transport;
}

void sl_transport_close(sl_transport *transport)
{
    curl_multi_cleanup(transport->multi);
    sl_handle_free(&transport->timer);
}

size_t sl_transport_load(const sl_transport *transport)
{
    return transport->load;
}

void sl_transport_reset(sl_transport *transport)
{
    sl_transfer *transfer;
    TAILQ_FOREACH (transfer, &transport->all, in_all)
        end(transfer, -EIO, "the connection stopped answering");
    curl_multi_cleanup(transport->multi);
    open_multi(transport);
    sl_timer_in(&transport->timer, on_timer, 0);
}

static void on_deadline(uv_timer_t *timer)
{
    sl_transfer *transfer = timer->data;
    end(transfer, -ETIMEDOUT, "timed out");
    sl_transport_reset(transfer->transport);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *userdata)
{
    sl_transfer *transfer = userdata;
    if (transfer->body.length + size * count > MAX_BODY_BYTES)
        return 0;
    sl_buf_append(&transfer->body, bytes, size * count);
    if (transfer->handler->data)
        announce(transfer);
    return size * count;
}

sl_transfer *sl_transfer_start(sl_transport *transport, CURL *curl, struct curl_slist *headers,
                               int64_t timeout_ms, const sl_transfer_handler *handler,
                               void *userdata)
{
    sl_transfer *transfer = sl_alloc(sizeof *transfer);
    *transfer = (sl_transfer){.transport = transport,
                              .curl = curl,
                              .headers = headers,
                              .handler = handler,
                              .userdata = userdata};
    sl_timer_init(transport->timer.loop, &transfer->deadline, transfer);
    sl_timer_in(&transfer->deadline, on_deadline, timeout_ms);
    TAILQ_INSERT_TAIL(&transport->all, transfer, in_all);
    transport->load++;

    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* Wait to share the connection that is being made, instead of making another. */
    curl_easy_setopt(curl, CURLOPT_PIPEWAIT, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, 15000L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, 15L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 3L);
    curl_multi_add_handle(transport->multi, curl);
    return transfer;
}
