/* appset_stage.h: the ApplicationSet "web" in a scene, with the test in the part of the controller
 * that syncs its Applications. It has a1 and a2 in one wave, and b1 and b2 in the next. They follow
 * a Git branch, whose commits are one letter 40 times over. */
#pragma once

#include "base/json.h"
#include "pass/command.h"
#include "support/scene.h"

#define WEB_A "{matchExpressions: [{key: wave, operator: In, values: [a]}]"
#define WEB_B "{matchExpressions: [{key: wave, operator: In, values: [b]}]"
/* A strategy, with more members for itself and for each of its steps, each followed by a comma. */
#define WEB_STRATEGY(type, holder, more, a, b)                                                     \
    "strategy: {" more " type: " type ", " holder ": {steps: [" WEB_A ", " a "}, " WEB_B ", " b    \
    "}]}}"
#define ROLLING_SYNC(more, a, b) WEB_STRATEGY("RollingSync", "rollingSync", more, a, b)
#define ROLLING_UPDATE(more, a, b) WEB_STRATEGY("RollingUpdate", "rollingUpdate", more, a, b)

/* Parts of a spec, and of an Application, that many stories use. */
#define PLAIN ROLLING_SYNC("", "", "")
#define ONE_BY_ONE ROLLING_SYNC("", "maxUpdate: 1", "maxUpdate: 50%")
#define HEALING "template: {spec: {syncPolicy: {automated: {selfHeal: true}}}}, "
#define DRIFTED "{status: {conditions: [{type: DriftWarning}]}}"
#define SOAK "gates: [{pause: {duration: 10m}}]"
#define COMMIT_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define COMMIT_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define AT_COMMIT(commit) "template: {spec: {source: {targetRevision: " commit "}}}"
#define ROLLS_BACK "onFailure: Rollback,"
#define LEFT_OUT(value) "{metadata: {annotations: {sluice.dev/leave-out: " value "}}}"
#define DELETED "{metadata: {deletionTimestamp: '2026-01-05T14:00:00Z'}}"
#define VALUES(text) "template: {spec: {source: {helm: {values: '" text "'}}}}"

/* The set, with these members merged into its spec. Nothing is planned yet. */
json_t *web_set(scene *s, const char *members);
void web_add(scene *s, const char *members);
/* One without waves, settled, with that many more Applications for wave b. Their names are long,
 * and begin with c. */
void web_add_many(scene *s, int count);
/* web_add(), taken through its first release, of commit a. */
void web_released(scene *s, const char *members);
/* Then commit b is pushed, and the first wave syncs it. */
void web_first_wave_has_b(scene *s, const char *members);

/* All of these then plan until nothing more is written. A debounced status may still be to come. */
void web_settle(scene *s);
void web_edit(scene *s, const char *members);
void web_push(scene *s, char commit);
void web_wait(scene *s, int64_t ms);
/* The Applications then answer the set's requests for a refresh, with nothing new. */
void web_restart(scene *s);
void web_answer_refreshes(scene *s);
/* Merges YAML into an Application. */
void web_report(scene *s, const char *name, const char *yaml_text);
/* Each named Application reports for the first time, and has not been synced. `resources` is YAML
 * for status.resources. */
void web_report_unsynced(scene *s, const char *names, const char *resources);
#define NOTHING_RUNS "[{status: OutOfSync, health: {status: Missing}}]"
void web_delete(scene *s, const char *name);
/* Ends the sync of each named Application in this phase and health. One without an operation syncs
 * itself, if the branch or its spec has moved. */
void web_end_sync(scene *s, const char *names, const char *phase, const char *health);
void web_succeed(scene *s, const char *names);
/* Answers the plugin's call, which must be of this method. Returns the request. */
json_t *web_reply(scene *s, const char *method, const char *yaml_body);
/* Plans once and sends only the required writes, as when those to Applications get no answer. */
const sl_pass *web_plan_and_lose_writes(scene *s);
/* The error, or NULL. */
const char *web_command(scene *s, sl_command command);

/* "a1:b a2:b": the Applications that have an operation, and the first letter of its commit. */
const char *web_syncing(scene *s);
json_t *web_app(scene *s, const char *name);
json_t *web_status(scene *s);
/* The release's message. If it lacks these words, the debounce is waited out first. */
const char *web_message(scene *s, const char *words);
/* "a1 a2": the holders of slots, after the debounce. */
const char *web_slots(scene *s);
/* The message of the set's condition, which must be True. */
const char *web_condition(scene *s, const char *type);

#define command(s, ...) assert_null(web_command(s, (sl_command){__VA_ARGS__}))
#define assert_syncing(s, want) assert_string_equal(web_syncing(s), want)
#define assert_release(s, phase, words)                                                            \
    do {                                                                                           \
        assert_contains(web_message(s, words), words);                                             \
        assert_string_equal(sl_json_str(web_status(s), "release", "phase"), phase);                \
    } while (0)

/* A test that gets a fresh scene: RUN_ROWS(stories, web_tell). */
typedef struct web_story {
    const char *name;
    void (*tell)(scene *s);
} web_story;
/* clang-format off */
#define STORY(function) {#function, function}
/* clang-format on */
void web_tell(void **state);
