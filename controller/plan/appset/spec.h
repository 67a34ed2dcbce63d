/* spec.h: an ApplicationSet's spec, checked and typed. */
#pragma once

#include "api/field.h"
#include "base/json.h"
#include "lang/template.h"
#include "plan/step/step.h"

#define APPSET_NO_WAVE SIZE_MAX

/* What reaches the Applications wave by wave. */
typedef enum appset_staging {
    APPSET_STAGES_NOTHING,
    APPSET_STAGES_SYNCS, /* RollingSync */
    APPSET_STAGES_SPECS, /* RollingUpdate */
} appset_staging;

typedef struct appset_wave {
    json_t *selector;
    bool capped;
    sl_int_or_percent max_update;
    int64_t timeout_ms; /* 0 for none */
    sl_steps gates;
} appset_wave;

typedef struct appset_strategy {
    appset_staging staging;
    SL_LIST(appset_wave) waves;
    bool rolls_back, deletes_in_reverse;
    /* Of the staging and of each wave's selector and gates: what cannot change within a release. */
    uint64_t shape;
    json_t *json;
} appset_strategy;

/* An entry of ignoreApplicationDifferences. */
typedef struct appset_ignore {
    const char *name; /* NULL for every Application */
    sl_field_paths_list paths;
} appset_ignore;

typedef struct appset_spec {
    sl_field *generators;
    json_t *template;
    const char *template_patch;
    sl_template_options templating;
    appset_strategy strategy;
    bool may_update, may_delete, preserves_resources;
    sl_strings preserved_labels, preserved_annotations;
    SL_LIST(appset_ignore) ignores;
} appset_spec;

/* Fills in *ret even when it fails, with the fallbacks of the invalid fields. */
int appset_spec_parse(sl_arena *arena, json_t *object, appset_spec *ret, sl_error *err);

/* Errors stay in the field. */
appset_strategy appset_strategy_parse(sl_field *field);

/* The first wave from `first` on that selects these labels, or APPSET_NO_WAVE. */
size_t appset_wave_of(const appset_strategy *strategy, const json_t *labels, size_t first);

/* How many of a wave's `size` Applications may be in flight. 0 if a person syncs them. */
size_t appset_wave_cap(const appset_strategy *strategy, size_t wave, size_t size);

/* "pause", "analysis" or the plugin's name. */
const char *appset_gate_name(const sl_step *gate);
