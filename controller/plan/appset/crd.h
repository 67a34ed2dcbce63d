/* crd.h: Argo CD's CRD has the same name as Sluice's, and makes the API server drop gates without
 * a word. These checks keep a set from being released without them. */
#pragma once

#include "plan/appset/errors.h"
#include "plan/appset/spec.h"

/* 0 if the installed CRD keeps the fields that make waves safe; -EINPROGRESS while it is read. */
int appset_check_crd(sl_pass *pass, appset_errors *errors);

/* For a set with no status.release: whether it still has the gates and onFailure that it had. */
bool appset_check_nothing_dropped(sl_pass *pass, const appset_strategy *strategy,
                                  appset_errors *errors);
