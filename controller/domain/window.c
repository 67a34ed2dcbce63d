#include "domain/window.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/cluster.h"
#include "domain/project.h"
#include "lang/cron.h"
#include "lang/glob.h"

#define DAY_MS (24 * SL_HOUR)
#define MAX_DURATION_MS (366 * DAY_MS)

typedef struct window {
    const char *title, *zone;
    sl_cron schedule;
    int64_t duration_ms;
    sl_strings applications, clusters, namespaces;
    bool deny, needs_all, manual_sync, overrun;
} window;

typedef SL_LIST(window) windows;

static window parse_window(sl_field *field)
{
    sl_field_only(field, SL_STRINGS("kind", "schedule", "duration", "timeZone", "applications",
                                    "clusters", "namespaces", "andOperator", "manualSync",
                                    "syncOverrun", "description"));
    const char *kind = sl_field_required(field, "kind");
    const char *schedule = sl_field_required(field, "schedule");
    const char *duration = sl_field_required(field, "duration");
    window w = {.zone = sl_or(sl_field_str(field, "timeZone", NULL), "UTC"),
                .duration_ms = sl_field_duration(field, "duration", 0),
                .applications = sl_field_globs(field, "applications"),
                .clusters = sl_field_globs(field, "clusters"),
                .namespaces = sl_field_globs(field, "namespaces"),
                .deny = sl_field_choice(field, "kind", 0, SL_STRINGS("allow", "deny")) == 1,
                .needs_all = sl_field_bool(field, "andOperator", false),
                .manual_sync = sl_field_bool(field, "manualSync", false),
                .overrun = sl_field_bool(field, "syncOverrun", false)};
    sl_error why;
    if (sl_cron_parse(schedule, &w.schedule, &why) < 0)
        sl_field_fail(sl_field_at(field, "schedule"), "%s", why.text);
    if (w.duration_ms > MAX_DURATION_MS)
        sl_field_fail(sl_field_at(field, "duration"), "is longer than a year");

    const char *description = sl_or(sl_field_str(field, "description", NULL), "");
    w.title = sl_arena_format(field->arena, "the %s window \"%s\" (%s, %s%s%.128s)", kind, schedule,
                              duration, w.zone, *description ? ": " : "", description);
    return w;
}

static windows parse_windows(sl_field *spec)
{
    sl_field *list = sl_field_at(spec, "syncWindows");
    windows all = {0};
    for (size_t i = 0; i < sl_field_count(list); i++)
        *SL_PUSH(spec->arena, all) = parse_window(sl_field_item(list, i));
    return all;
}

void sl_windows_check(sl_field *spec)
{
    parse_windows(spec);
}

static bool any_matches(sl_strings patterns, const char *text)
{
    SL_EACH (pattern, patterns)
        if (text && sl_glob_match(*pattern, text))
            return true;
    return false;
}

/* The destination with both its server and its name, since a window may use either. */
static sl_destination destination_of(sl_pass *pass, const json_t *application)
{
    sl_field *field = sl_field_root(pass->arena, sl_json_at(application, "spec", "destination"));
    sl_destination destination = sl_destination_parse(field);
    const sl_known_cluster *cluster = NULL;
    if (sl_field_check(field, NULL) < 0 || sl_cluster_find(pass, destination, &cluster, NULL) < 0)
        return destination;
    return (sl_destination){cluster->server, cluster->name, destination.namespace};
}

static bool covers(const window *w, const char *name, sl_destination destination)
{
    int given = (w->applications.count > 0) + (w->clusters.count > 0) + (w->namespaces.count > 0);
    int matched = any_matches(w->applications, name) +
                  (any_matches(w->clusters, destination.name) ||
                   any_matches(w->clusters, destination.server)) +
                  any_matches(w->namespaces, sl_or(destination.namespace, ""));
    return matched > 0 && (!w->needs_all || matched == given);
}

/* Returns 1 if the window is open and 0 if not, or an error while its time zone is not known. */
static int is_open(sl_pass *pass, const window *w, sl_error *err)
{
    const json_t *zone = NULL;
    if (!sl_equal(w->zone, "UTC")) {
        sl_job job = {SL_JOB_TIME_ZONE, "", .input = sl_pack(pass, "{s:s}", "name", w->zone)};
        const sl_reply *reply = sl_lookup_job(pass, job, DAY_MS);
        if (!reply || reply->code < 0)
            return sl_error_set(err, -EAGAIN, "%s", reply ? reply->error : "reading its time zone");
        zone = reply->body;
    }
    int64_t horizon_ms = pass->now_ms + DAY_MS;
    int64_t start_ms = sl_cron_next(&w->schedule, zone, pass->now_ms - w->duration_ms, horizon_ms);
    bool open = start_ms && start_ms <= pass->now_ms;
    sl_wake_at(pass, open ? start_ms + w->duration_ms : start_ms ? start_ms : horizon_ms);
    return open;
}

static const char *blocked_reason(sl_pass *pass, windows all, const json_t *application,
                                  sl_sync_request request)
{
    sl_destination destination = destination_of(pass, application);
    const window *closed = NULL;
    bool allowed = false;
    SL_EACH (w, all) {
        if (!covers(w, sl_name(application), destination))
            continue;
        sl_error why;
        int open = is_open(pass, w, &why);
        bool exempt = (request.manual && w->manual_sync) || (request.underway && w->overrun);
        if (open < 0)
            return sl_sprintf(pass, "%s: %s", w->title, why.text);
        if (w->deny && open && !exempt)
            return sl_sprintf(pass, "%s is in force", w->title);
        allowed |= !w->deny && open;
        if (!w->deny && !open && !exempt && !closed)
            closed = w;
    }
    return closed && !allowed ? sl_sprintf(pass, "%s is closed", closed->title) : NULL;
}

typedef struct checked_projects {
    uint64_t version;
    bool have_windows;
} checked_projects;

SL_MEMO_SLOT(last_checked, checked_projects, NULL)

bool sl_windows_exist(sl_pass *pass)
{
    sl_objects projects =
        sl_list_unparsed(pass, sl_ref_in_controller_namespace(pass, &sl_kind_app_project, NULL));
    checked_projects *checked = last_checked(pass);
    uint64_t version = sl_objects_version(projects);
    if (checked->version != version) {
        *checked = (checked_projects){version};
        SL_EACH (project, projects)
            checked->have_windows |=
                sl_json_at(sl_parsed(pass, project), "spec", "syncWindows") != NULL;
    }
    return checked->have_windows;
}

const char *sl_windows_deny(sl_pass *pass, const json_t *application, sl_sync_request request)
{
    const char *name = sl_project_name(sl_json_at(application, "spec"));
    const sl_object *project =
        sl_get(pass, sl_ref_in_controller_namespace(pass, &sl_kind_app_project, name));
    if (!project)
        return NULL;

    sl_field *spec = sl_field_at(sl_field_root(pass->arena, project->json), "spec");
    windows all = parse_windows(spec);
    sl_error why;
    const char *cause = NULL;
    if (sl_field_check(spec, &why) < 0)
        cause = why.text;
    else if (all.count > 0)
        cause = blocked_reason(pass, all, application, request);
    return cause ? sl_sprintf(pass, "AppProject %s: %s", name, cause) : NULL;
}
