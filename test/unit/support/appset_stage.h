/* appset_stage.h: the ApplicationSet "web" in a scene, with the test in the part of the controller
 * that syncs its Applications. It has a1 and a2 in one wave, and b1 and b2 in the next. They follow
 * a Git branch, whose commits are one letter 40 times over. */
#pragma once

#include "base/json.h"
#include "model/order.h"
#include "support/scene.h"

#define STAGE_A "{matchExpressions: [{key: wave, operator: In, values: [a]}]"
#define STAGE_B "{matchExpressions: [{key: wave, operator: In, values: [b]}]"
/* A strategy, with more members for itself and for each of its steps, each followed by a comma. */
#define STAGE_STRATEGY(type, holder, more, a, b)                                                   \
    "strategy: {" more " type: " type ", " holder ": {steps: [" STAGE_A ", " a "}, " STAGE_B       \
    ", " b "}]}}"
#define ROLLING_SYNC(more, a, b) STAGE_STRATEGY("RollingSync", "rollingSync", more, a, b)
#define ROLLING_UPDATE(more, a, b) STAGE_STRATEGY("RollingUpdate", "rollingUpdate", more, a, b)

/* The set, with these members merged into its spec. Nothing is planned yet. */
json_t *stage_set(scene *s, const char *members);
void stage_add(scene *s, const char *members);
/* The same, taken through its first release, of commit a. */
void stage_released(scene *s, const char *members);

/* All of these then plan until nothing more is written. */
void stage_settle(scene *s);
void stage_edit(scene *s, const char *members);
void stage_push(scene *s, char commit);
void stage_wait(scene *s, int64_t ms);
void stage_restart(scene *s);
/* Merges YAML into an Application. */
void stage_report(scene *s, const char *name, const char *yaml_text);
/* Ends the sync of each named Application in this phase and health. One without an operation syncs
 * itself, if the branch or its spec has moved. */
void stage_end_sync(scene *s, const char *names, const char *phase, const char *health);
void stage_succeed(scene *s, const char *names);
/* Answers the plugin's call, which must be of this method. Returns the request. */
json_t *stage_reply(scene *s, const char *method, const char *yaml_body);
/* The error, or NULL. */
const char *stage_order(scene *s, sl_order order);

/* "a1:b a2:b": the Applications that have an operation, and the first letter of its commit. */
const char *stage_syncing(scene *s);
json_t *stage_app(scene *s, const char *name);
json_t *stage_status(scene *s);
/* The message of the set's condition, which must be True. */
const char *stage_condition(scene *s, const char *type);

#define assert_syncing(s, want) assert_string_equal(stage_syncing(s), want)
#define assert_release(s, phase, words)                                                            \
    do {                                                                                           \
        assert_contains(sl_json_str(stage_status(s), "release", "message"), words);                \
        assert_string_equal(sl_json_str(stage_status(s), "release", "phase"), phase);              \
    } while (0)

/* A test that gets a fresh scene: RUN_ROWS(stories, stage_tell). */
typedef struct stage_story {
    const char *name;
    void (*tell)(scene *s);
} stage_story;
/* clang-format off */
#define STORY(function) {#function, function}
/* clang-format on */
void stage_tell(void **state);
