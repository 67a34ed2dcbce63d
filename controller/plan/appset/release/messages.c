#include "plan/appset/release/messages.h"

#include "base/text.h"
#include "domain/next_step.h"
#include "domain/out_of_sync.h"
#include "domain/pod_cause.h"
#include "pass/command.h"
#include "plan/appset/release/app_state.h"
#include "plan/appset/release/rollback.h"

#define MAX_NAMED 5

const char *appset_describe_member(const appset_plan *plan, const appset_member *member)
{
    if (member->verdict.why || member->verdict.state == APPSET_STATE_HEALTHY)
        return sl_or(member->verdict.why, "");
    if (plan->release.phase == APPSET_PHASE_HALTED)
        return "the release has halted";
    if (appset_reversed(&plan->release))
        return "waiting for the later waves to roll back";
    if (plan->release.paused_ms)
        return "the release is paused";
    if (member->wave > 0)
        return "waiting for the earlier waves";
    return plan->selected->up_to_date ? "the release is starting"
                                      : "waiting for the set's generators and sources";
}

const char *appset_spell_out(const appset_plan *plan, const appset_member *member, const char *why)
{
    sl_pass *pass = plan->pass;
    if (!sl_ends_with(why, "OutOfSync") || !member->app->live)
        return why;
    return sl_sprintf(pass, "%s: %s", why,
                      sl_describe_out_of_sync(pass->arena, sl_parsed(pass, member->app->live)));
}

/* The Application that best explains why a wave is not Healthy: one that has failed, or else
 * one whose pods are stuck, or else the one that is furthest along. */
static const appset_member *most_telling(const appset_plan *plan, size_t wave)
{
    const appset_member *chosen = NULL;
    int best = -1;
    SL_EACH (each, plan->waves[wave]) {
        const appset_verdict *verdict = &(*each)->verdict;
        int rank = (int)verdict->state * 2 + !verdict->due + (verdict->failed ? 20 : 0) +
                   (sl_has_cause(verdict->why) ? 10 : 0);
        if (appset_is_awaited(*each) && rank > best) {
            chosen = *each;
            best = rank;
        }
    }
    return chosen;
}

static const char *describe_wave(const appset_plan *plan, size_t wave)
{
    const appset_member *chosen = most_telling(plan, wave);
    const appset_wave_record *record = &plan->release.waves.items[wave];
    const char *counts = sl_sprintf(plan->pass, "wave %zu, %zu of %zu Healthy", wave + 1,
                                    record->healthy, record->applications);
    return chosen ? sl_sprintf(plan->pass, "%s; %s: %s", counts, chosen->app->name,
                               appset_spell_out(plan, chosen, appset_describe_member(plan, chosen)))
                  : counts;
}

const char *appset_describe_wait(const appset_plan *plan, const char *gate)
{
    if (gate)
        return gate;
    if (appset_all_are_left_out(plan))
        return sl_sprintf(plan->pass,
                          "wave %zu: every Application is left out. To go on, remove their "
                          "annotation " APPSET_LEAVE_OUT,
                          plan->release.wave + 1);
    return describe_wave(plan, SL_MIN(appset_first_unhealthy_wave(plan), plan->release.wave));
}

/* What would have ended a wait is no use once the release has failed or is paused. */
static const char *without_next_step(const appset_plan *plan, const char *message)
{
    return sl_take_next_step(plan->pass->arena, message, &(sl_next_step){0});
}

/* The Application or the gate that keeps the open wave from passing, or NULL. */
static const char *describe_awaited(const appset_plan *plan)
{
    const appset_release *release = &plan->release;
    const appset_member *member =
        most_telling(plan, SL_MIN(appset_first_unhealthy_wave(plan), release->wave));
    if (member && member->verdict.why && !member->verdict.unconfirmed)
        return sl_sprintf(plan->pass, "%s: %s", member->app->name,
                          appset_spell_out(plan, member, member->verdict.why));
    const appset_wave_record *wave = &release->waves.items[release->wave];
    if (wave->phase != APPSET_WAVE_GATING || wave->gates_over >= wave->gates.count)
        return NULL;
    const appset_gate_record *gate = &wave->gates.items[wave->gates_over];
    /* A pause's message says only that it waits, which is no longer true. */
    const char *message = sl_equal(gate->name, "pause") ? "" : sl_or(gate->message, "");
    return sl_sprintf(plan->pass, "gate %zu (%s)%s%s", wave->gates_over + 1, gate->name,
                      *message ? ": " : "", message);
}

const char *appset_describe_abort(const appset_plan *plan)
{
    const char *awaited = describe_awaited(plan);
    return sl_sprintf(plan->pass, "wave %zu: aborted by a person%s%s", plan->release.wave + 1,
                      awaited ? " while it waited for " : "",
                      awaited ? without_next_step(plan, awaited) : "");
}

/* A release that failed keeps that cause for its history, also when a person then rolls it back. */
static const char *failure_of(const appset_plan *plan)
{
    const appset_release *release = &plan->release;
    const char *failure = without_next_step(plan, release->failure);
    if (!release->rollback.requested || release->failed_ms >= release->rollback.started_ms)
        return failure;
    return sl_sprintf(plan->pass, "%s; before that, %s",
                      appset_describe_request(plan->pass, release, &release->rollback.target),
                      failure);
}

/* "; WHAT: a, b", or "" if there are no names. */
static const char *clause(const appset_plan *plan, const char *what, sl_strings names)
{
    return names.count ? sl_sprintf(plan->pass, "; %s: %s", what,
                                    sl_join_some(plan->pass->arena, names, MAX_NAMED))
                       : "";
}

static const char *describe_left_out(const appset_plan *plan)
{
    sl_strings names = {0};
    SL_EACH (app, plan->in->apps)
        if (app->left_out)
            *SL_PUSH(plan->pass->arena, names) = app->name;
    return clause(plan, "left out", names);
}

static const char *describe_newcomers(const appset_plan *plan)
{
    sl_strings names = {0};
    SL_EACH (member, plan->members)
        if (!member->released && !member->app->left_out)
            *SL_PUSH(plan->pass->arena, names) = member->app->name;
    return clause(plan, "added since, and waiting for a retry or a newer release", names);
}

/* What has changed since the release or the rollback ended. */
static const char *describe_since(const appset_plan *plan)
{
    size_t wave = appset_first_unhealthy_wave(plan);
    return wave < plan->release.waves.count
               ? sl_sprintf(plan->pass, "; now at %s", describe_wave(plan, wave))
               : "";
}

/* The set's spec says which Applications there are, so a rollback neither adds nor removes any. */
static const char *describe_leftovers(const appset_plan *plan)
{
    sl_arena *arena = plan->pass->arena;
    sl_strings added = {0}, removed = {0};
    SL_EACH (member, plan->members) {
        const appset_operation *last = &member->app->observed->operation;
        if (!member->fallback && (last->busy || last->started_ms))
            *SL_PUSH(arena, added) = member->app->name;
    }
    if (plan->fallback)
        SL_EACH (entry, plan->fallback->entries)
            if (!appset_find_app(&plan->in->apps, entry->name))
                *SL_PUSH(arena, removed) = entry->name;
    return sl_sprintf(plan->pass, "%s%s",
                      clause(plan, "not rolled back, as they have no earlier release", added),
                      clause(plan, "not rolled back, as the set no longer has them", removed));
}

static const char *describe_rollback(const appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    size_t waves = plan->release.waves.count;
    while (waves > 0 && appset_wave_is_healthy(plan, waves - 1))
        waves--;
    const char *text = sl_sprintf(pass, "%s; rolling back at %s", failure_of(plan),
                                  waves ? describe_wave(plan, waves - 1) : "the gates");
    if (!plan->in->resolved || plan->selected->up_to_date)
        return text;
    return sl_sprintf(pass, "%s; a newer release waits. To give up the rollback and start it: %s",
                      text, sl_command_for_self(pass, "promote"));
}

static const char *describe_halt(const appset_plan *plan)
{
    const appset_release *release = &plan->release;
    const appset_selection *selected = plan->selected;
    const char *rollback = "";
    if (release->rollback.from)
        rollback = "; the rollback was given up";
    else if (plan->strategy.rolls_back && selected->stable)
        rollback =
            sl_sprintf(plan->pass, "; cannot roll back to the stable release: %s",
                       appset_cannot_return_to(plan->pass, selected->stable, selected->snapshot));
    else if (plan->strategy.rolls_back)
        rollback = "; there is no earlier release to roll back to";
    return sl_sprintf(plan->pass, "%s%s%s. To try again: %s", failure_of(plan), rollback,
                      describe_newcomers(plan), sl_command_for_self(plan->pass, "retry"));
}

const char *appset_describe_release(const appset_plan *plan, const char *gate)
{
    sl_pass *pass = plan->pass;
    const appset_release *release = &plan->release;
    switch (release->phase) {
    case APPSET_PHASE_PROGRESSING:
    case APPSET_PHASE_PAUSED:
        if (!release->paused_ms)
            return appset_describe_wait(plan, gate);
        return sl_sprintf(pass, "paused by a person at %s. To resume: %s --resume",
                          without_next_step(plan, appset_describe_wait(plan, gate)),
                          sl_command_for_self(pass, "promote"));
    case APPSET_PHASE_HEALTHY:
        return sl_sprintf(
            pass, "released%s%s%s", describe_left_out(plan), describe_since(plan),
            release->paused_ms
                ? sl_sprintf(
                      pass,
                      "; paused by a person, so the next release will wait. To resume: %s --resume",
                      sl_command_for_self(pass, "promote"))
                : "");
    case APPSET_PHASE_HALTED:
        return describe_halt(plan);
    case APPSET_PHASE_ROLLING_BACK:
        return describe_rollback(plan);
    case APPSET_PHASE_ROLLED_BACK:
        return sl_sprintf(pass, "%s%s%s%s%s", failure_of(plan), describe_leftovers(plan),
                          describe_newcomers(plan), describe_left_out(plan), describe_since(plan));
    case APPSET_PHASE_NONE:
        break;
    }
    return "";
}
