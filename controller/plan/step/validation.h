/* validation.h: asks the plugins of the steps that lie ahead whether they accept their configs.
 *
 *     sl_validation check = sl_validation_begin(pass, <the attempt begins now>, <stored record>);
 *     sl_validate_step(&check, step, "step 2/5");   // for each one ahead
 *
 * The answers are lookups, which last for as long as every pass asks. The owner stores `record`, so
 * that a refusal outlasts a restart after which its plugin does not answer. */
#pragma once

#include "plan/step/step.h"

/* How long the start of a release waits for plugins to answer. A later refusal still holds it. */
#define SL_VALIDATION_WAIT_MS (5 * SL_SECOND)

typedef struct sl_validation {
    sl_pass *pass;
    int64_t wait_until_ms;
    const char *stored_record;
    bool has_outputs; /* set it once a plugin step lies before those that are still to be checked */

    /* Either holds the release. Both name the step. */
    const char *refusal;
    const char *awaited;

    const char *record; /* "DIGEST: PROBLEMS" of the first request that a plugin refused, or NULL */
} sl_validation;

sl_validation sl_validation_begin(sl_pass *pass, bool new_attempt, const char *stored_record);

void sl_validate_step(sl_validation *check, const sl_step *step, const char *name);
/* The metrics of an `analysis` block. Dry runs are left out, as they cannot stop a release. */
void sl_validate_analysis(sl_validation *check, json_t *block, bool background, const char *name);

/* Why the release is held, or NULL. */
const char *sl_validation_hold(const sl_validation *check);
/* Warns of a refusal, unless self's stored message has it already. Call it beside the write of a
 * message that does. */
void sl_validation_announce(sl_pass *pass, const char *refusal, const char *stored_message);
