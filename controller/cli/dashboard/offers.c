#include "cli/dashboard/offers.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/apply_command.h"
#include "cli/release_commands.h"
#include "cli/rollback_target.h"
#include "domain/named_version.h"
#include "domain/out_of_sync.h"
#include "plan/application/application.h"
#include "plan/source/operation.h"
#include "status_tree/command_state.h"
#include "status_tree/history.h"
#include "status_tree/sync_bypass.h"

/* Of a set's canaries, only so many get commands on the set's page. Each has them on its own. */
#define MAX_CANARIES 8

enum {
    ROLLOUT = 1,
    SET = 2,
    APPLICATION = 4,
    EXPERIMENT = 8,
};

static const struct button {
    const char *verb;
    unsigned kinds;
    bool full;
} buttons[] = {
    {"promote", ROLLOUT | SET},
    {"promote", ROLLOUT | SET, .full = true},
    {"pause", ROLLOUT | SET},
    {"sync", APPLICATION},
    {"retry", ROLLOUT | SET | APPLICATION},
    {"restart", ROLLOUT},
    {"abort", ROLLOUT | SET | APPLICATION | EXPERIMENT},
};

static unsigned kind_bit(const sl_kind *kind)
{
    return kind == &sl_kind_rollout           ? ROLLOUT
           : kind == &sl_kind_experiment      ? EXPERIMENT
           : kind == &sl_kind_application_set ? SET
                                              : APPLICATION;
}

/* What the command reads is watched, and waited for, as if the outer pass had read it. But a kind
 * that the caller may not read refuses only that command. */
static int try_command(sl_pass *pass, sl_access *access, const sl_object *object,
                       const sl_command *command, sl_error *err)
{
    SL_CLEANUP(sl_memo_done) sl_memo memo = {0};
    SL_CLEANUP(sl_pass_done)
    sl_pass scratch = {pass->arena, pass->settings, pass->now_ms,
                       object,      &memo,          .store = pass->store};
    int r = sl_command_apply(&scratch, command, err);

    SL_EACH (table, scratch.tables)
        *SL_PUSH(pass->arena, pass->tables) = *table;
    if (scratch.missing && scratch.missing->state == SL_TABLE_FAILED)
        return sl_error_set(err, -EIO, "%s", scratch.missing->problem);
    if (!pass->missing)
        pass->missing = scratch.missing;
    if (r < 0)
        return r;
    if (!scratch.writes.count)
        return sl_error_set(err, -EALREADY, "that command has been given already");
    SL_EACH (write, scratch.writes) {
        int code = sl_access_check(access, write, err);
        r = code < 0 ? code : r;
    }
    return r;
}

static void set_refusal(sl_pass *pass, const sl_object *object, json_t *offer, const sl_error *err)
{
    const char *name = sl_sprintf(pass, "%s: ", sl_ref_text(pass->arena, object->ref));
    const char *why = sl_or(sl_skip_prefix(err->text, name), err->text);
    sl_json_set_str(offer, "refusal", sl_or(sl_skip_prefix(why, "nothing was promoted: "), why));
}

/* Only self can be an Application that has offers. */
static void describe_sync(sl_pass *pass, const sl_command *command, json_t *offer)
{
    const json_t *sync = sl_json_at(sl_application_operation_for(pass, command), "sync");
    sl_json_set_str(offer, "version", sl_revisions_text(pass->arena, sync, sync));
    sl_json_set_bool(offer, "prunes", sl_json_bool(sync, "prune"));
}

/* Says in `offer` what the command would sync, or why it would fail or change nothing. */
static int judge(sl_pass *pass, sl_access *access, const sl_object *object, sl_command command,
                 json_t *offer)
{
    sl_error err;
    int r = try_command(pass, access, object, &command, &err);
    if (r < 0)
        set_refusal(pass, object, offer, &err);
    else if (object->ref.kind == &sl_kind_application)
        describe_sync(pass, &command, offer);
    return r;
}

/* Always exact, but for the one that gives up a rollback. If none is due, it names the first place,
 * so that the command says where the release is instead. */
static sl_command promotion_for(const sl_object *object, const sl_command_state *commands)
{
    sl_command command = {SL_COMMAND_PROMOTE, .only = commands->promotion};
    if (!sl_promotion_exists(&command.only) && !commands->rolling_back)
        command.only = (sl_promotion){.wave = object->ref.kind != &sl_kind_rollout, .step = 1};
    return command;
}

static bool is_awaited(const sl_command *command, const sl_command_state *commands,
                       const json_t *node)
{
    switch (command->verb) {
    case SL_COMMAND_PROMOTE:
        return !command->full && commands->waits_for_person;
    case SL_COMMAND_RETRY:
        return commands->waits_for_retry;
    case SL_COMMAND_SYNC:
        return sl_one_of(sl_json_str(node, "phase"), SL_STRINGS("OutOfSync", "Missing", "Failed"));
    default:
        return false;
    }
}

static void offer_commands(sl_pass *pass, sl_access *access, const sl_object *object, json_t *node)
{
    sl_command_state commands = sl_command_state_of(pass->arena, object);
    json_t *offers = sl_pack(pass, "[]");
    for (size_t i = 0; i < SL_COUNT(buttons); i++) {
        const struct button *button = &buttons[i];
        if (!(button->kinds & kind_bit(object->ref.kind)))
            continue;
        sl_command command = {sl_command_verb_named(button->verb), button->full};
        json_t *each = sl_pack(pass, "{s:s}", "verb", button->verb);
        if (command.verb == SL_COMMAND_PROMOTE && !command.full) {
            command = promotion_for(object, &commands);
            sl_json_set_bool(each, "givesUp", !sl_promotion_exists(&command.only));
        }
        if (command.verb == SL_COMMAND_SYNC) {
            command.as_compared = true;
            sl_json_set_str(each, "passesSet", sl_set_bypassed_by_sync(pass, object->json));
        }
        sl_json_set_bool(each, "full", command.full);
        sl_json_set_bool(each, "awaited",
                         !sl_json_at(each, "passesSet") && is_awaited(&command, &commands, node));
        /* In a rollback there are no gates to skip, and --full would give it up without a word. */
        if (command.full && commands.rolling_back)
            sl_json_set_str(each, "refusal", "its release is being rolled back");
        else
            judge(pass, access, object, command, each);
        json_array_append(offers, each);
    }
    sl_json_set(node, "commands", offers);
    sl_json_set_str(node, "state", commands.digest.hex);
    sl_json_set_str(node, "pending", commands.pending);
}

static void offer_for_canaries(sl_pass *pass, sl_access *access, const json_t *parent, size_t *left)
{
    bool all = pass->self->ref.kind == &sl_kind_application;
    SL_JSON_EACH (node, sl_json_at(parent, "children")) {
        sl_ref ref = {NULL, &sl_kind_rollout, sl_json_str(node, "namespace"),
                      sl_json_str(node, "name")};
        /* One in another cluster has no namespace here. */
        if (!sl_equal(sl_json_str(node, "kind"), "Rollout") || !ref.namespace) {
            offer_for_canaries(pass, access, node, left);
            continue;
        }
        const sl_object *rollout = sl_get(pass, ref);
        if (rollout &&
            (all || (*left && sl_command_state_of(pass->arena, rollout).waits_for_person))) {
            offer_commands(pass, access, rollout, node);
            *left -= !all;
        }
    }
}

static void offer_releases(sl_pass *pass, sl_access *access, json_t *root)
{
    const sl_object *self = pass->self;
    if (self->ref.kind == &sl_kind_rollout &&
        sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, NULL)))
        return;
    json_t *history = sl_history(pass, self);
    SL_JSON_EACH (release, history) {
        sl_command command = {SL_COMMAND_ROLLBACK, .to = sl_json_str(release, "id")};
        json_t *offer = sl_pack(pass, "{s:s}", "verb", "rollback");
        if (!sl_json_bool(release, "kept"))
            continue;
        int r = judge(pass, access, self, command, offer);
        if (r == 0 || (r != -EALREADY && release_index > 0))
            sl_json_set(release, "offer", offer);
    }
    sl_json_set(root, "history", history);

    const json_t *previous = NULL;
    sl_error err;
    json_t *way_back = sl_json_ensure(root, "wayBack");
    if (sl_rollback_previous(pass, history, false, &previous, &err) < 0)
        set_refusal(pass, self, way_back, &err);
    SL_JSON_EACH (release, history)
        if (release == previous)
            sl_json_set_int(way_back, "place", (int64_t)release_index);
}

/* A diff resolves a branch or a range anew, while Sync applies what was compared. A diff's `to` can
 * hold only one name's sources at a revision. */
static void aim_diff_at_sync(sl_pass *pass, json_t *root)
{
    const json_t *operation =
        sl_application_operation_for(pass, &(sl_command){SL_COMMAND_SYNC, .as_compared = true});
    if (!operation)
        return;
    sl_sources sources =
        sl_sources_parse(sl_field_root(pass->arena, sl_json_at(operation, "sync")));
    sl_revisions revisions = sl_operation_revisions(pass->arena, operation, sources.count);
    sl_named_version pin = {0};
    for (size_t i = 0; i < revisions.count; i++)
        if (!sl_equal(sources.items[i].target_revision, revisions.items[i].id))
            pin = (sl_named_version){sl_source_name(sources.items[i].json), revisions.items[i].id};
    if (!pin.text)
        return;

    bool exact = true;
    for (size_t i = 0; i < revisions.count; i++) {
        const sl_source *source = &sources.items[i];
        bool pinned = sl_equal(sl_source_name(source->json), pin.name);
        exact &= sl_equal(pinned ? pin.text : source->target_revision, revisions.items[i].id);
    }
    sl_json_set_str(root, "diffTo", exact ? sl_sprintf(pass, "%s=%s", pin.name, pin.text) : NULL);
    sl_json_set_bool(root, "diffMayBeAhead", !exact);
}

void sl_offers_add(sl_pass *pass, sl_access *access, json_t *tree)
{
    if (pass->self->ref.kind == &sl_kind_application)
        aim_diff_at_sync(pass, tree);
    offer_commands(pass, access, pass->self, tree);
    if (pass->self->ref.kind == &sl_kind_experiment)
        return;
    offer_releases(pass, access, tree);
    offer_for_canaries(pass, access, tree, &(size_t){MAX_CANARIES});
}
