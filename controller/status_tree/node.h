/* node.h: what the files that build a status tree share. */
#pragma once

#include "pass/command.h"
#include "status_tree/status_tree.h"

#define SL_UNSEEN_CHANGE "the controller has not yet seen the last change"
/* How a node's message tells of a Rollout's abort. */
#define SL_ABORTED_UPDATE "aborted the update"

typedef struct sl_node_text {
    const char *kind, *name, *phase;
    const char *detail;  /* a few words: a version, a weight */
    const char *message; /* why it waits or failed */
} sl_node_text;

/* A new node, which becomes the last child of `parent` unless that is NULL. A command at the end
 * of the message goes to `next`. */
json_t *sl_node_add(sl_pass *pass, json_t *parent, sl_node_text text);
/* The same for an object, whose kind, name and namespace it gets. */
json_t *sl_node_for(sl_pass *pass, json_t *parent, const json_t *object, sl_node_text text);
/* Sets the tone too. */
void sl_node_set_phase(json_t *node, const char *phase);

/* Says what a promotion would do, if there is one to make. */
void sl_node_set_promotion(json_t *node, sl_promotion due);

/* A stored Healthy can be older than what the reader sees beneath it, as when the controller is
 * down. Unless `child` is NULL, the node then has no outcome yet. */
void sl_node_overrule_healthy(sl_pass *pass, json_t *node, const json_t *child);
/* Gives it an outcome, if it is Healthy or in one of those phases. */
void sl_node_conclude(json_t *node, const char *const *failed_phases);

/* Each adds a node for the object. A `deep` one has children. */
json_t *sl_status_tree_rollout(sl_pass *pass, json_t *parent, const sl_object *rollout, bool deep);
json_t *sl_status_tree_application(sl_pass *pass, const json_t *app, bool deep);
json_t *sl_status_tree_set(sl_pass *pass, const sl_object *set, bool deep);

/* Adds a set's waves. Returns the node of an Application that counts for the set and is not
 * Healthy, or NULL. */
const json_t *sl_status_tree_waves(sl_pass *pass, json_t *root, const sl_object *set);
/* Whether a set's status.release is being rolled back, or has been. */
bool sl_release_is_reversed(const json_t *release);

/* The parts of an Application's node, for a set that has more to say of it. */
sl_node_text sl_application_text(sl_pass *pass, const json_t *app);
json_t *sl_application_node(sl_pass *pass, json_t *parent, const json_t *app, sl_node_text text,
                            bool deep);
/* What its last sync applied, or is applying. */
const char *sl_synced_versions(sl_pass *pass, const json_t *app);

/* Adds a node for each chart that an Application or a set follows. */
void sl_status_tree_charts(sl_pass *pass, json_t *parent, const json_t *object);

/* Adds a node for each metric of an AnalysisRun. */
void sl_status_tree_metrics(sl_pass *pass, json_t *parent, const json_t *run);
/* Adds a node for a run, with its metrics. Without a run, the node has only that text. */
void sl_status_tree_analysis(sl_pass *pass, json_t *parent, const json_t *run, sl_node_text text);

json_t *sl_status_tree_experiment(sl_pass *pass, const sl_object *experiment, bool deep);
/* The parts of that node, for the step that runs the Experiment. `rollout` may be NULL. */
sl_node_text sl_experiment_text(sl_pass *pass, const json_t *experiment);
void sl_status_tree_experiment_parts(sl_pass *pass, json_t *parent, const sl_object *experiment,
                                     const json_t *rollout);

/* As sl_owned(), but none if the reader may not list that kind. */
sl_objects sl_owned_if_readable(sl_pass *pass, const sl_object *owner, const sl_kind *kind);

/* Of an object that has a pod template, or NULL. */
const char *sl_first_image(const json_t *holder);
/* If the ReplicaSet keeps its pods for a delay, gives the node `scaleDownAt`, and a message unless
 * it has one. */
void sl_node_tell_scale_down(sl_pass *pass, json_t *node, const json_t *replica_set);
