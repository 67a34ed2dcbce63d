#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "cli/table.h"
#include "engine/plugin_report.h"
#include "kube/lease.h"

typedef struct listing {
    const char *home;
    int64_t timeout_ms;
    json_t *first, *leases; /* by name: as they were at the start, and as they are */
} listing;

static sl_ref lease_ref(const listing *self, const char *name)
{
    return (sl_ref){NULL, &sl_kind_lease, self->home, name};
}

static int read_leases(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    listing *self = userdata;
    json_object_clear(self->leases);
    sl_objects leases = sl_list(pass, lease_ref(self, NULL));
    SL_EACH (lease, leases)
        json_object_set(self->leases, lease->ref.name, lease->json);
    return 0;
}

/* The names of the Leases that hold a state, in order. */
static sl_strings reports_in(sl_arena *arena, const listing *self)
{
    sl_strings names = {0};
    const char *name;
    json_t *lease;
    json_object_foreach (self->leases, name, lease)
        if (sl_skip_prefix(name, SL_REPORT_PREFIX) && sl_annotation(lease, SL_REPORT_PLUGINS))
            *SL_PUSH(arena, names) = sl_arena_strdup(arena, name);
    sl_sort(names);
    return names;
}

/* The spec of the Lease of the election that a report's writer stood in, or NULL. */
static const json_t *election_of(const json_t *leases, const char *report)
{
    const char *name = sl_annotation(json_object_get(leases, report), SL_REPORT_ELECTION);
    return name ? sl_json_at(leases, name, "spec") : NULL;
}

/* Whether its writer has shown, since the command began, that it still leads. */
static bool is_current(const listing *self, const char *name)
{
    const json_t *report = json_object_get(self->leases, name);
    const json_t *election = election_of(self->leases, name);
    const char *writer = sl_json_str(report, "spec", "holderIdentity");
    if (writer && !sl_equal(writer, sl_json_str(election, "holderIdentity")))
        return false;
    return !sl_equal(sl_annotation(report, SL_REPORT_ANSWER),
                     sl_annotation(json_object_get(self->first, name), SL_REPORT_ANSWER)) ||
           (election && !sl_equal(sl_json_str(election, "renewTime"),
                                  sl_json_str(election_of(self->first, name), "renewTime")));
}

static bool will_renew_in_time(const listing *self, const char *name)
{
    int64_t seconds = sl_json_int(election_of(self->leases, name), "leaseDurationSeconds");
    return seconds && seconds * SL_SECOND / SL_LEASE_RENEWALS + SL_SECOND <= self->timeout_ms;
}

static int ask(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    const listing *self = userdata;
    const char *question = sl_sprintf(pass, "%" PRIx64 "-%" PRIx64, pass->now_ms, uv_hrtime());
    sl_strings names = reports_in(pass->arena, self);
    SL_EACH (name, names) {
        const sl_object *lease = sl_get(pass, lease_ref(self, *name));
        if (lease && !will_renew_in_time(self, *name))
            sl_patch(pass, lease,
                     sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations", SL_REPORT_QUESTION,
                             question));
    }
    return 0;
}

static bool all_are_current(sl_arena *arena, const listing *self)
{
    sl_strings names = reports_in(arena, self);
    SL_EACH (name, names)
        if (!is_current(self, *name))
            return false;
    return true;
}

/* Reads the Leases, and waits for their writers to show life. Fails only if they cannot be read. */
static int look(sl_arena *arena, sl_session *session, listing *self, sl_error *err)
{
    int r = sl_session_run(session, (sl_ref){0}, read_leases, self, err);
    if (r < 0)
        return r;
    self->first = sl_arena_json(arena, json_copy(self->leases));
    sl_error refusal;
    if (sl_session_run(session, (sl_ref){0}, ask, self, &refusal) < 0)
        sl_fail("cannot ask the controller whether its state is current: %s", refusal.text);

    int64_t until_ms = sl_monotonic_ms() + self->timeout_ms;
    for (;;) {
        r = sl_session_run(session, (sl_ref){0}, read_leases, self, err);
        int64_t left_ms = until_ms - sl_monotonic_ms();
        if (r < 0 || left_ms <= 0 || all_are_current(arena, self))
            return r;
        sl_session_wait(session, left_ms);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = strcmp(sl_or(sl_json_str(a, "name"), ""), sl_or(sl_json_str(b, "name"), ""));
    return order ? order
                 : strcmp(sl_or(sl_json_str(a, "kind"), ""), sl_or(sl_json_str(b, "kind"), ""));
}

/* Returns whether they are current. */
static bool add_rows(sl_arena *arena, const listing *self, const char *name, json_t *rows)
{
    const char *text = sl_annotation(json_object_get(self->leases, name), SL_REPORT_PLUGINS);
    const json_t *report = sl_arena_json(arena, sl_json_load(text));
    const char *controller = sl_skip_prefix(name, SL_REPORT_PREFIX);
    bool current = is_current(self, name);
    if (!current)
        sl_fail("the controller \"%s\" gave no sign of life in %s, so the state of its plugins is "
                "unknown. If it is gone for good: kubectl delete lease %s -n %s",
                controller, sl_duration_format(self->timeout_ms).text, name, self->home);
    if (sl_json_int(report, "omitted"))
        sl_fail("%" PRId64 " more plugins did not fit in the Lease %s",
                sl_json_int(report, "omitted"), name);

    SL_LIST(json_t *) sorted = {0};
    SL_JSON_EACH (row, sl_json_at(report, "plugins"))
        *SL_PUSH(arena, sorted) = row;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(json_t *), compare_rows);
    SL_EACH (row, sorted) {
        sl_json_set_str(*row, "controller", controller);
        if (!current)
            sl_json_set_str(*row, "state", "Unknown");
        json_array_append(rows, *row);
    }
    return current;
}

static void print_rows(const json_t *rows, bool many_controllers)
{
    static const sl_column columns[] = {
        {"CONTROLLER", "controller"},
        {"NAME", "name"},
        {"KIND", "kind"},
        {"VERSION", "version"},
        {"STATE", "state"},
        {"LAST ERROR", "lastError"},
        {0},
    };
    sl_print_table(many_controllers ? columns : columns + 1, rows, NULL);
}

static int run(const sl_args *args)
{
    bool as_json = false;
    listing self = {sl_arg(args, "home-namespace"),
                    .leases = sl_arena_json(args->arena, json_object())};
    if (sl_arg_output(args, &as_json) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    if (sl_arg_duration(args, "timeout", 1, &self.timeout_ms) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;

    SL_AUTO_SESSION *session = NULL;
    sl_error err;
    if (sl_session_open(args, &session, &err) < 0 || look(args->arena, session, &self, &err) < 0)
        return sl_fail("%s", err.text);
    sl_strings names = reports_in(args->arena, &self);
    if (!names.count)
        return sl_fail("no controller has published the state of its plugins in namespace %s; is "
                       "--home-namespace right?",
                       self.home);

    json_t *rows = sl_arena_json(args->arena, json_array());
    bool current = true;
    SL_EACH (name, names)
        current &= add_rows(args->arena, &self, *name, rows);
    if (as_json)
        sl_print_json(rows);
    else
        print_rows(rows, names.count > 1);
    return current ? SL_EXIT_OK : SL_EXIT_FAILED;
}

const sl_subcommand sl_plugin_list_command = {
    .name = "plugin list",
    .summary = "Show each plugin's kind, version, state and last error",
    .examples = "sluice plugin list\n"
                "sluice plugin list --home-namespace delivery -o json\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            {"home-namespace", 'n', "NAME", "The controller's home namespace", "sluice"},
            SL_OUTPUT_FLAG,
            {"timeout", 0, "DURATION", "How long to wait for a sign of life from the leader", "5s"},
            {0}},
    .run = run,
};
