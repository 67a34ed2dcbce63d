/* spec.h: what a person asked of an Experiment, checked and with its defaults. JSON is lent. */
#pragma once

#include "api/field.h"

typedef struct experiment_template_spec {
    const char *name;
    int64_t replicas, min_ready_seconds;
    json_t *selector, *template;
    bool has_service;
    const char *service_name; /* NULL unless the spec names it */
} experiment_template_spec;

typedef struct experiment_spec {
    sl_field *field;
    SL_LIST(experiment_template_spec) templates;
    int64_t duration_ms; /* -1 for none */
    int64_t deadline_ms, scale_down_delay_ms;
    bool terminate;
} experiment_spec;

/* After an error it has no templates, but the rest can be used to end the Experiment. */
int experiment_spec_parse(sl_arena *arena, json_t *object, experiment_spec *out, sl_error *err);
