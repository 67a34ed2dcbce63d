/* adopt.h: finding the render behind objects that were deployed with none stored: by Argo CD, by
 * Helm, or by a Sluice that could not store it. */
#pragma once

#include "plan/application/render/fresh.h"

/* Renders, and takes the random values from the live objects. Fails with -ESRCH if there are no
 * such objects, or if their other values show that they come from another source. With `certain`
 * the status vouches for the source, and such differences are drift. */
int app_render_adopt(app_render_order order, bool certain, app_render_record *ret, sl_error *err);
