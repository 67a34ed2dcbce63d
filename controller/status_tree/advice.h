/* advice.h: a node's member `next`: what a person can do about it, one sentence on each line. A
 * command ends its line. Advice is for people only, so it may go by the words of a message, which
 * are all that a list, or an object in another cluster, gives the reader. */
#pragma once

#include "status_tree/node.h"

/* Adds a line, unless the node has its command already. */
void sl_advise(sl_pass *pass, json_t *node, const char *format, ...) SL_PRINTF(3, 4);
/* "To PURPOSE: sluice VERB KIND/NAME -n NAMESPACE" */
void sl_advise_command(sl_pass *pass, json_t *node, const char *purpose, const char *verb,
                       const json_t *object);

/* For trouble that no command mends. */
void sl_advise_to_correct(sl_pass *pass, json_t *node);

/* For the trouble that the node's message tells of. Returns whether there is any, and then makes a
 * `busy` or `idle` node `held`. `cluster` names the one that its pods are in, or is NULL. */
bool sl_advise_on_message(sl_pass *pass, json_t *node, const char *cluster);

/* For an Application or a Rollout in trouble that has had earlier releases. `history` is its
 * sl_history(), or NULL if that is not at hand. */
void sl_advise_to_roll_back(sl_pass *pass, json_t *node, const json_t *object,
                            const json_t *history);

/* For an Application or a Rollout that is in trouble on its way back, or after it. */
void sl_advise_on_stuck_rollback(sl_pass *pass, json_t *node, const json_t *object);

/* How to pass the step or gate of the node's `promotion`, if it is paused there for a time. */
void sl_advise_on_promotion(sl_pass *pass, json_t *node, const json_t *object);
