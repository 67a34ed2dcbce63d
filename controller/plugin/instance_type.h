/* instance_type.h: the inside of instance.h. instance.c keeps what all instances have: their calls,
 * the secrets of those calls, and their end. A type says how a call reaches the plugin. */
#pragma once

#include <sys/queue.h>

#include "plugin/instance.h"

/* A type's own structs begin with these two. */
struct sl_instance {
    const struct sl_instance_type *type;
    sl_host *host;
    sl_instance_options options; /* without the program and the socket */
    sl_arena arena;              /* released last of all */
    const char *name;
    json_t *secret_forms; /* from all calls: the plugin can print a secret at any time */
    json_t *env_secrets, *env_variables;         /* the values of envFrom: listed, and by name */
    LIST_HEAD(, sl_instance_exchange) exchanges; /* the newest first */
    uv_timer_t timer;                            /* for the type to use */
    json_t *about;
    sl_strings unserved; /* names of optional methods */
    int64_t used_ms;     /* when its last call ended */
    bool announced, ready, retired;
};

struct sl_instance_exchange {
    sl_instance *instance;
    LIST_ENTRY(sl_instance_exchange) link;
    sl_instance_request options; /* without the request and the secrets */
    json_t *secrets, *secret_forms;
};

/* None of these functions may finish an exchange, or report on the instance, before it returns. */
typedef struct sl_instance_type {
    size_t instance_size, exchange_size;
    /* Leads to sl_instance_set_ready() or sl_instance_go_down(). */
    void (*start)(sl_instance *instance, const sl_instance_options *options);
    /* Leads to sl_exchange_finish(). The request comes both as JSON and encoded. */
    void (*send)(sl_instance_exchange *exchange, json_t *request, const sl_buf *bytes);
    /* Releases an exchange's part, and stops whatever still works on it. */
    void (*drop)(sl_instance_exchange *exchange);
    /* The same for an instance, which has no exchanges left. */
    void (*stop)(sl_instance *instance, int signal_number);
    bool (*current)(const sl_instance *instance);
    pid_t (*pid)(const sl_instance *instance);
} sl_instance_type;

extern const sl_instance_type sl_grpc_instance, sl_script_instance;

/* Call it once `about` is set. */
void sl_instance_set_ready(sl_instance *instance);
/* Fails every call, and frees the instance. */
void sl_instance_go_down(sl_instance *instance, int signal_number, int code, const char *why);
/* Call it last, after finishing exchanges: it frees a retired instance that has none left. */
void sl_instance_stop_if_drained(sl_instance *instance);

/* Decodes, checks and redacts a reply to the exchange. */
int sl_exchange_read_reply(const sl_instance_exchange *exchange, const sl_buf *bytes, json_t **ret,
                           sl_error *err);
/* For sl_instance_lacks(). */
void sl_exchange_note_unserved(const sl_instance_exchange *exchange);
/* Delivers the reply, and frees the exchange. */
void sl_exchange_finish(sl_instance_exchange *exchange, sl_reply reply);
