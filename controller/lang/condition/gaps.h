/* gaps.h: the places where a result lacks data, and what conditions do with them as they are
 * evaluated. */
#pragma once

#include "lang/value.h"

typedef struct sl_gaps sl_gaps;

/* It lives in the arena. */
sl_gaps *sl_gaps_of(sl_arena *arena, sl_value result) SL_NONNULL;

/* These three are for the evaluator, and accept NULL. A test is default(), isNil(), ?? or a
 * comparison with nil. */
void sl_gaps_note_read(sl_gaps *gaps, sl_value value);
void sl_gaps_note_length(sl_gaps *gaps, sl_value value);
void sl_gaps_note_nil_test(sl_gaps *gaps, sl_value value);

/* Whether a gap was tested for, and len() was taken of each empty list that was read. */
bool sl_gaps_are_provided_for(const sl_gaps *gaps);
