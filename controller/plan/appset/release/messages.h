/* messages.h: status.release.message. It says what the release waits for or why it stopped, where,
 * and what a person can do about it. Nothing is decided from these texts. */
#pragma once

#include "plan/appset/release/plan.h"

/* What a member waits for, or why it failed; "" if there is nothing to say. */
const char *appset_describe_member(const appset_plan *plan, const appset_member *member);

/* `why`, with the objects and the version if it ends in a bare OutOfSync. It parses the
 * Application, so it is for the one member that a message names. */
const char *appset_spell_out(const appset_plan *plan, const appset_member *member, const char *why);

/* What a release that is under way waits for. `gate` is the open gate's message, or NULL. */
const char *appset_describe_wait(const appset_plan *plan, const char *gate);

const char *appset_describe_release(const appset_plan *plan, const char *gate);

/* The cause of a release that a person aborts now, with what it was waiting for. */
const char *appset_describe_abort(const appset_plan *plan);
