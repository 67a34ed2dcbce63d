/* sluice/testing.h: call a handler from a unit test, with no server and no controller.
 *
 *     sluice_test_reply *reply =
 *         sluice_test_step(run, SLUICE_JSON({"config": {"prefix": "acme/"}}), NULL);
 *     assert(reply->phase == SLUICE_SUCCESSFUL);
 *     sluice_test_reply_free(reply);
 *
 * A request is a JSON object whose members are those of the handler's struct, all optional. In
 * "resource" and "targets", namespace_name is spelt "namespace". Any request may also have
 * "cancelled": true and "time_left_ms", which is 30000 unless given. A request that cannot be read
 * is a mistake in the test: the process says why and aborts.
 *
 * A split's total_weight is 100 unless given, and its stable destination has the weight that the
 * others leave unless given. Each of its routes has a "name", and a "header", a "mirror" or
 * neither.
 *
 * userdata is what sluice_userdata() gives the handler. */
#ifndef SLUICE_TESTING_H
#define SLUICE_TESTING_H

#include <sluice/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* JSON as a string, with no quotes to escape. */
#define SLUICE_JSON(...) #__VA_ARGS__

/* It owns all that it points to. Only `numbers` and `value` can be NULL. */
typedef struct sluice_test_reply {
    /* From a validate handler: SLUICE_SUCCESSFUL if the config is valid, SLUICE_FATAL with
     * sluice_problems() as the message if it is not, and SLUICE_ERROR if it could not tell. */
    sluice_phase phase;
    const char *message;
    int64_t again_ms;
    bool waiting;
    json_t *log;      /* an array of strings */
    json_t *problems; /* an array of {"field", "message", "unknown_key"} */

    /* Steps. Both are objects. */
    json_t *status;
    json_t *outputs;

    /* Metrics. One number is a list of one; JSON and text are the `value`. */
    const double *numbers;
    size_t n_numbers;
    json_t *value;
    json_t *metadata;
    json_t *result_metadata;

    /* Routers. Each need has those fields of sluice_object_ref that were set. */
    json_t *needs;
    unsigned features;
    json_t *objects; /* as the router left them; an empty array after an error or a fatal answer */
} sluice_test_reply;

sluice_test_reply *sluice_test_step(sluice_step_handler *handler, const char *request,
                                    void *userdata);
sluice_test_reply *sluice_test_metric(sluice_metric_handler *handler, const char *request,
                                      void *userdata);
sluice_test_reply *sluice_test_validate(sluice_validate_handler *handler, const char *request,
                                        void *userdata);
sluice_test_reply *sluice_test_describe(sluice_describe_handler *handler, const char *request,
                                        void *userdata);
sluice_test_reply *sluice_test_route(sluice_route_handler *handler, const char *request,
                                     void *userdata);

/* Accepts NULL. */
void sluice_test_reply_free(sluice_test_reply *reply);

#ifdef __cplusplus
}
#endif

#endif
