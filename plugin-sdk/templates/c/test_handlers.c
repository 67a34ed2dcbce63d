/* The handlers, called directly. */
#undef NDEBUG
#include <assert.h>
#include <sluice/testing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "handlers.h"

static char folder[] = "/tmp/tickets-XXXXXX";
static char ticket[64], request[128];

static bool is(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static sluice_phase phase_of(sluice_step_handler *handler, const char *json)
{
    sluice_test_reply *reply = sluice_test_step(handler, json, NULL);
    sluice_phase phase = reply->phase;
    sluice_test_reply_free(reply);
    return phase;
}

static void decide(const char *decision)
{
    FILE *file = fopen(ticket, "w");
    assert(file);
    fprintf(file, "%s\n", decision);
    fclose(file);
}

static void test_a_bad_config_is_refused(void)
{
    const char *bad = SLUICE_JSON({"config" : {"fodler" : "/tickets"}});
    sluice_test_reply *reply = sluice_test_validate(validate, bad, NULL);
    assert(is(json_object_get(json_array_get(reply->problems, 0), "field"), "fodler"));
    sluice_test_reply_free(reply);

    assert(phase_of(run, bad) == SLUICE_FATAL);
}

static void test_run_opens_a_ticket_and_waits(void)
{
    sluice_test_reply *reply = sluice_test_step(run, request, NULL);
    assert(reply->waiting);
    assert(is(json_array_get(reply->log, 0), "opened ticket e1"));
    sluice_test_reply_free(reply);
}

static void test_the_ticket_decides(void)
{
    decide("rejected");
    assert(phase_of(run, request) == SLUICE_FAILED);

    decide("approved");
    sluice_test_reply *reply = sluice_test_step(run, request, NULL);
    assert(reply->phase == SLUICE_SUCCESSFUL);
    assert(is(json_object_get(reply->outputs, "ticket"), "e1"));
    sluice_test_reply_free(reply);
}

static void test_withdrawing_can_be_repeated(void)
{
    decide("approved");
    assert(phase_of(withdraw, request) == SLUICE_SUCCESSFUL);
    assert(phase_of(withdraw, request) == SLUICE_SUCCESSFUL);
    assert(access(ticket, F_OK) != 0);
}

int main(void)
{
    if (!mkdtemp(folder)) {
        perror(folder);
        return EXIT_FAILURE;
    }
    snprintf(ticket, sizeof ticket, "%s/e1", folder);
    snprintf(request, sizeof request,
             SLUICE_JSON({"execution_id" : "e1", "config" : {"folder" : "%s"}}), folder);

    test_a_bad_config_is_refused();
    test_run_opens_a_ticket_and_waits();
    test_the_ticket_decides();
    test_withdrawing_can_be_repeated();

    rmdir(folder);
    puts("ok");
    return EXIT_SUCCESS;
}
