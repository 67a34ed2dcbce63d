/* router_call.h: asking a router the same question until it has a final answer. */
#pragma once

#include "pass/pass.h"

typedef struct rollout_router_answer {
    enum {
        ROLLOUT_ROUTER_SILENT, /* no answer yet, or the call failed: nothing is known */
        ROLLOUT_ROUTER_PENDING,
        ROLLOUT_ROUTER_DONE,
        ROLLOUT_ROUTER_FATAL,
    } outcome;
    const char *message; /* may be NULL */
    json_t *body;        /* unless it is SILENT */
} rollout_router_answer;

typedef struct rollout_router_question {
    const char *router;
    const char *method;  /* "Describe" or "Route" */
    const char *purpose; /* tells apart the questions that a pass asks at once */
    json_t *request;     /* gains the resource and the plugin's name */
} rollout_router_question;

/* A question is new when its request is. While one is repeated, its last answer stands. */
rollout_router_answer rollout_router_ask(sl_pass *pass, rollout_router_question question);
