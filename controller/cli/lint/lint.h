/* lint.h: what the files of `sluice lint` share.
 *
 * A fault is what the controller or the API server would refuse. A warning is what would be
 * accepted and then ignored, or done otherwise than by Argo. Each is written "path: cause". */
#pragma once

#include "api/field.h"
#include "cli/subcommand.h"
#include "pass/pass.h"
#include "plugin/kind.h"

/* What is known of a valid Rollout's use of a router. */
typedef struct lint_routing {
    json_t *rollout;
    const struct rollout_spec *spec;
    json_t *config;
    json_t *description; /* once Describe has answered */
} lint_routing;

/* An Ingress or a custom resource, which a router may ask for. */
typedef struct lint_routing_object {
    json_t *json;
    const char *file; /* NULL in a cluster */
} lint_routing_object;

/* A plugin that an object names. It is looked up, and asked, once all plugin lists have been read.
 */
typedef struct lint_plugin_use {
    const struct lint_subject *place; /* only good for lint_where() */
    const char *path, *config_path, *name;
    const sl_plugin_kind *kind;
    bool may_be_builtin;   /* it is named as Argo's own providers are, and not under `plugin` */
    lint_routing *routing; /* or NULL */

    /* The next call, which is Validate at first, and its answer. */
    bool to_ask;
    const char *method;
    json_t *request, *reply;
    sl_strings problems; /* from Validate */
    const char *failure; /* why it gave no answer, or NULL */
} lint_plugin_use;

typedef struct linter {
    sl_arena *arena;
    bool preview, reads_cluster;
    const char *config_map; /* the name of the controller's */

    size_t checked, faults, warnings;
    sl_strings output; /* that is yet to be printed */

    SL_LIST(lint_plugin_use) plugin_uses;
    sl_strings plugins[SL_PLUGIN_KIND_COUNT];  /* the names in the lists that have been read */
    sl_strings replaced[SL_PLUGIN_KIND_COUNT]; /* those with a location of their own */
    bool knows_all_plugins;
    json_t *programs; /* of --plugin, by name */
    SL_LIST(lint_routing_object) routing_objects;
} linter;

/* The object that is being checked. */
typedef struct lint_subject {
    linter *linter;
    sl_arena *arena; /* lasts as long as this check */
    json_t *object;
    json_t *said; /* an object whose keys are the findings so far, since none is repeated */

    /* In a file: its name, its document's lines, and the object's path in the document. */
    const char *file, *prefix;
    json_t *lines;
    /* In a cluster: a pass over the object. */
    sl_pass *pass;
    bool follows_references; /* what the object may refer to can be read */

    const char *under; /* is put before each path, while a set's template is checked */
} lint_subject;

/* ---- report.c */

void lint_fault(lint_subject *subject, const char *format, ...) SL_PRINTF(2, 3);
void lint_warn(lint_subject *subject, const char *format, ...) SL_PRINTF(2, 3);

/* "FILE:LINE: KIND NAME" or "KIND NAMESPACE/NAME". It lives in the linter's arena. */
const char *lint_where(const lint_subject *subject, const char *finding);
void lint_add(linter *l, bool fault, const char *where, const char *finding);

/* ---- validate.c */

typedef int lint_validate_fn(sl_arena *arena, json_t *object, sl_error *err);

typedef enum lint_scope {
    LINT_ALL,
    LINT_UNTAGGED,    /* not the faults of a text that has a template's tag */
    LINT_UNSUPPORTED, /* only fields that are not supported */
} lint_scope;

/* Reports each fault that `validate` finds in the object, though it stops at the first. */
void lint_validate(lint_subject *subject, json_t *object, lint_validate_fn *validate,
                   lint_scope scope);

/* ---- The checks. */

/* Of any document. `subject` needs only its linter, its object and where that is from. */
void lint_object(lint_subject subject);

/* Whether it is a set's Application in a cluster. Its warnings are given once, for the template. */
bool lint_is_generated(const lint_subject *subject);

/* Of an object of Sluice's own kinds. */
void lint_metadata(lint_subject *subject);
/* Of a metric's conditions, if the provider is a bundled one. */
void lint_result_shape(lint_subject *subject, sl_field *metric, const char *provider);
/* Of any object, or of a template for one. */
void lint_annotations(lint_subject *subject, json_t *object);

typedef void lint_check_fn(lint_subject *subject);
lint_check_fn lint_application, lint_application_set, lint_project, lint_config_map, lint_secret,
    lint_rollout, lint_analysis, lint_experiment;

/* Whether the ConfigMap of that name holds settings of Sluice or of Argo. */
bool lint_reads_config_map(const linter *l, const char *name);

/* Notes the plugins that a list of steps or gates names. `has_outputs` says whether a plugin step
 * comes before them, and is set if one is among them. */
void lint_note_step_plugins(lint_subject *subject, sl_field *steps, bool *has_outputs);
/* Notes one plugin. `use` has its name, its kind, may_be_builtin and routing. */
void lint_note_plugin(lint_subject *subject, lint_plugin_use use, const sl_field *name,
                      const sl_field *config, json_t *config_value);
/* Checks a ConfigMap's plugin lists, and notes their names. */
void lint_plugin_lists(lint_subject *subject);
/* Reports the plugins that were named and are in no list, and the configs that plugins refuse. */
int lint_plugin_uses(linter *l, sl_error *err);
/* Fills in the answer of each use that is `to_ask`. */
int lint_ask_plugins(linter *l, sl_error *err);

/* Notes a canary's routers, and warns of Services that have none. */
void lint_note_routers(lint_subject *subject, sl_field *canary);
/* After lint_plugin_uses(): reports what routers cannot do, and objects that do not fit them. */
int lint_routers(linter *l, const sl_args *args, sl_error *err);
/* Of an ObjectRef in the description; NULL if neither it nor the Rollout has one. */
const char *lint_routing_namespace(const lint_routing *routing, const json_t *ref);

/* Adds to routing_objects what the cluster has of the kinds and namespaces that the uses `to_ask`
 * have described. An ObjectRef whose kind cannot be read gains the cause under this key. */
#define LINT_UNREADABLE "unreadable"
int lint_read_routing_objects(linter *l, const sl_args *args, sl_error *err);

/* Checks what the cluster holds. Returns an exit code. */
int lint_cluster(linter *l, const sl_args *args);
