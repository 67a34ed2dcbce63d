/* A Diff's Applications are previewed a few at a time. The code of the other planners runs here
 * with one of their objects as the pass's self, and a memo of its own. */
#include "plan/diff/diff.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/diff/preview.h"
#include "plan/diff/result.h"
#include "plan/diff/subjects.h"

#define MAX_RUNNING_DIFFS 2 /* in a namespace */
#define MAX_OPEN_PREVIEWS 6 /* of a Diff */
#define PREVIEW_TIMEOUT_MS (3 * SL_MINUTE)
#define KEEP_ANSWER_MS (2 * SL_MINUTE)

const sl_kind sl_kind_diff = {
    "sluice.dev/v1alpha1", "Diff", "diffs", .namespaced = true, .has_status = true,
    .by_namespace = true};

typedef struct open_preview {
    const json_t *subject; /* NULL while the place is free */
    int64_t started_ms;
    sl_memo memo;
} open_preview;

/* After a restart the work begins again. */
typedef struct work {
    sl_memo subjects_memo;
    json_t *subjects, *draft;
    size_t begun, done; /* subjects */
    bool answered;
    open_preview open[MAX_OPEN_PREVIEWS];
} work;

static void work_done(void *value)
{
    work *self = value;
    sl_memo_done(&self->subjects_memo);
    for (size_t i = 0; i < MAX_OPEN_PREVIEWS; i++)
        sl_memo_done(&self->open[i].memo);
    json_decref(self->subjects);
    json_decref(self->draft);
    *self = (work){0};
}

SL_MEMO_SLOT(work_of, work, work_done)

/* ---- Running as another object. */

typedef struct pass_owner {
    const sl_object *self;
    sl_memo *memo;
} pass_owner;

static pass_owner lend_pass(sl_pass *pass, const sl_object *self, sl_memo *memo)
{
    pass_owner owner = {pass->self, pass->memo};
    pass->self = self;
    pass->memo = memo;
    return owner;
}

/* A kind that is not loaded voids only the borrower's result, so that one slow cluster holds up
 * neither the other Applications nor the heartbeat. */
static int take_back_pass(sl_pass *pass, pass_owner owner, int result, sl_error *err)
{
    lend_pass(pass, owner.self, owner.memo);
    const sl_table *missing = SL_TAKE(pass->missing);
    if (missing && missing->state == SL_TABLE_FAILED)
        return sl_error_set(err, -EIO, "%s", missing->problem);
    return missing ? -EINPROGRESS : result;
}

/* ---- Applications. */

/* The Application as the subject has it, without the requests that are meant for its planner. */
static const sl_object *application_of(sl_pass *pass, const json_t *subject)
{
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_application,
                                     sl_arena_strdup(pass->arena, sl_json_str(subject, "name")));
    const sl_object *live = sl_get(pass, ref);
    sl_object *object = SL_NEW(pass->arena, sl_object, 1);
    *object = live ? *live
                   : (sl_object){ref, "",
                                 .json = sl_pack(pass, "{s:{s:s, s:s}}", "metadata", "namespace",
                                                 ref.namespace, "name", ref.name)};
    if (sl_json_at(subject, "spec"))
        json_object_set(object->json, "spec", sl_json_at(subject, "spec"));
    json_object_del(object->json, "operation");
    json_object_del(sl_json_at(object->json, "metadata", "annotations"), SL_REFRESH_ANNOTATION);
    return object;
}

/* Returns whether the Application is done, and then adds it to the draft. */
static bool advance(sl_pass *pass, json_t *draft, open_preview *open)
{
    const json_t *subject = open->subject;
    const char *name = sl_json_str(subject, "name"), *problem = sl_json_str(subject, "error");
    if (problem || sl_json_at(subject, "skipped")) {
        diff_draft_note(pass->arena, draft, problem ? "errors" : "skipped", name,
                        sl_or(problem, sl_json_str(subject, "skipped")));
        return true;
    }

    diff_preview preview = {0};
    sl_error why;
    pass_owner owner = lend_pass(pass, application_of(pass, subject), &open->memo);
    int r = diff_preview_of(pass, subject, owner.self->uid, &preview, &why);
    r = take_back_pass(pass, owner, r, &why);
    if (r == -EINPROGRESS && !sl_wait_until(pass, open->started_ms + PREVIEW_TIMEOUT_MS))
        return false;
    if (r == 0 && preview.change)
        diff_draft_add(pass->arena, draft, name, preview.namespace, preview.change);
    problem = r == -EINPROGRESS ? "its source or its cluster has not answered within 3 minutes"
              : r < 0           ? why.text
                                : preview.problem;
    if (problem)
        diff_draft_note(pass->arena, draft, "errors", name, problem);
    return true;
}

/* Calls last only while they are repeated, and the next Application mostly needs the same ones. So
 * it begins in the pass that ends the one before. */
static void advance_all(sl_pass *pass, work *self)
{
    for (open_preview *open = self->open; open < self->open + MAX_OPEN_PREVIEWS; open++) {
        if (open->subject && advance(pass, self->draft, open)) {
            sl_memo_done(&open->memo);
            open->subject = NULL;
            self->done++;
        }
        if (!open->subject && self->begun < json_array_size(self->subjects)) {
            *open = (open_preview){json_array_get(self->subjects, self->begun++), pass->now_ms};
            sl_wake_at(pass, pass->now_ms);
        }
    }
}

/* ---- The request. */

static int find_subjects(sl_pass *pass, const sl_object *object, work *self, sl_error *err)
{
    const char *to = sl_or(sl_json_str(pass->self->json, "spec", "to"), NULL);
    json_t *subjects = NULL;
    pass_owner owner = lend_pass(pass, object, &self->subjects_memo);
    sl_set_lookups_owner(pass, owner.self->uid);
    int r = take_back_pass(pass, owner, diff_subjects(pass, to, &subjects, err), err);
    sl_set_lookups_owner(pass, NULL);
    if (r < 0)
        return r == -EINPROGRESS
                   ? r
                   : sl_error_wrap(err, r, "%s", sl_ref_text(pass->arena, object->ref));
    self->subjects = json_incref(subjects);
    self->draft = diff_draft_new();
    return 0;
}

/* Whether enough older Diffs are being worked on that this one must wait. */
static bool must_queue(sl_pass *pass)
{
    const sl_object *self = pass->self;
    sl_objects all = sl_list(pass, sl_ref_in_namespace(pass, &sl_kind_diff, NULL));
    size_t ahead = 0;
    bool before_self = true;
    SL_EACH (other, all) {
        before_self &= !sl_equal(other->uid, self->uid);
        int64_t older_by_ms = sl_created_ms(self->json) - sl_created_ms(other->json);
        ahead += (older_by_ms > 0 || (older_by_ms == 0 && before_self)) &&
                 sl_json_at(other->json, "status") &&
                 !sl_json_at(other->json, "status", "finishedAt");
    }
    return ahead >= MAX_RUNNING_DIFFS;
}

static int work_on(sl_pass *pass, const sl_object *object, work *self, sl_error *err)
{
    if (!self->subjects && (must_queue(pass) || pass->missing))
        return -EINPROGRESS;
    int r = self->subjects ? 0 : find_subjects(pass, object, self, err);
    if (r < 0)
        return r;
    advance_all(pass, self);
    return self->done < json_array_size(self->subjects) ? -EINPROGRESS : 0;
}

static int find_object(sl_pass *pass, const sl_object **ret, sl_error *err)
{
    const json_t *spec = sl_json_at(pass->self->json, "spec");
    bool is_set = sl_equal(sl_json_str(spec, "kind"), sl_kind_application_set.name);
    sl_ref ref = sl_ref_in_namespace(pass, is_set ? &sl_kind_application_set : &sl_kind_application,
                                     sl_or(sl_json_str(spec, "name"), ""));
    const char *problem = sl_unwatchable(pass, ref);
    *ret = problem ? NULL : sl_get(pass, ref);
    if (*ret)
        return 0;
    return sl_error_set(err, -ENOENT, "%s%s%s", sl_ref_text(pass->arena, ref), problem ? ": " : " ",
                        sl_or(problem, "not found; is the namespace (-n) right?"));
}

static void beat(sl_pass *pass, const work *self)
{
    if (sl_wait_until(pass, sl_json_time(pass->self->json, "status", "observedAt") +
                                SL_DIFF_HEARTBEAT_MS))
        sl_set_status(pass,
                      sl_pack(pass, "{s:s, s:I, s:I}", "observedAt",
                              sl_time_format(pass->now_ms).text, "done", (json_int_t)self->done,
                              "total", (json_int_t)json_array_size(self->subjects)));
    sl_wake_at(pass, pass->now_ms + SL_DIFF_HEARTBEAT_MS);
}

void sl_diff_plan(sl_pass *pass)
{
    const json_t *request = pass->self->json;
    work *self = work_of(pass);
    int64_t finished_ms = sl_json_time(request, "status", "finishedAt");
    bool expired = sl_wait_until(pass, finished_ms ? finished_ms + KEEP_ANSWER_MS
                                                   : sl_created_ms(request) + SL_DIFF_LIFETIME_MS);
    if (expired && !sl_being_deleted(request))
        sl_delete(pass, pass->self);
    if (expired || finished_ms) {
        work_done(self);
        return;
    }

    const sl_object *object = NULL;
    sl_error why;
    int r = find_object(pass, &object, &why);
    if (pass->missing || (object && !sl_equal(sl_label(object->json, SL_INSTANCE_ID_LABEL),
                                              pass->settings->instance_id)))
        return;
    if (r == 0)
        r = work_on(pass, object, self, &why);
    if (r == -EINPROGRESS) {
        beat(pass, self);
        return;
    }
    if (self->answered && pass->refusal)
        r = sl_error_set(&why, -E2BIG,
                         "the result cannot be stored; diff single Applications instead: %s",
                         pass->refusal);
    self->answered = true;

    /* The result is text, since a merge patch cannot carry the nulls in it. */
    json_t *status = sl_pack(pass, "{s:s}", "finishedAt", sl_time_format(pass->now_ms).text);
    sl_json_set_str(
        status, r < 0 ? "error" : "result",
        r < 0
            ? why.text
            : sl_arena_own(pass->arena, sl_json_dump(diff_draft_finish(pass->arena, self->draft))));
    sl_set_status(pass, status);
}
