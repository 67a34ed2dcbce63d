/* rollback_wait.h: a wait for the version that a rollback goes back to. */
#pragma once

#include "pass/pass.h"

/* Replaces the outcome of the object's tree, which is about the release that was left. The rollback
 * has succeeded only while what it went back to runs Healthy. */
void sl_rollback_wait_judge(sl_pass *pass, const sl_object *object, json_t *root);
