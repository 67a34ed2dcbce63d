/* inspect.h: what `sluice lint` can learn of an Application beyond sl_application_validate(). */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

/* Checks the annotations of an object that an Application would deploy. */
int sl_application_check_manifest(sl_arena *arena, const json_t *object, sl_error *err);

/* Checks that self's project, cluster and repository Secrets exist and allow it. It passes an
 * Application whose spec is invalid. */
int sl_application_check_references(sl_pass *pass, sl_error *err);
