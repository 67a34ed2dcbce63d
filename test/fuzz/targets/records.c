/* Input: a text that Sluice has left in an object, where others can change it: a message, a
 * condition, an annotation, a version, or a stored render. */
#include <string.h>

#include "base/gzip.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/command_log.h"
#include "domain/measurement.h"
#include "domain/named_version.h"
#include "domain/next_step.h"
#include "domain/pod_cause.h"
#include "domain/release_log.h"
#include "domain/rolled_back.h"
#include "fuzz.h"
#include "lang/outputs.h"
#include "plan/rollout/passed_steps.h"

#define HASH "6f496f9f78"
#define FOR_A_SHELL "\n;&|$`'\"<>()*?\\"
#define MAX_UNPACKED_BYTES 65536

/* A person may paste the commands that are taken from a message. */
static void check_message(sl_arena *arena, const char *text)
{
    sl_next_step next = {0};
    sl_take_next_step(arena, text, &next);
    REQUIRE(!strpbrk(sl_or(next.command, ""), FOR_A_SHELL));
    REQUIRE(!strpbrk(sl_or(sl_cause_command(arena, text), ""), FOR_A_SHELL));
    REQUIRE(!sl_measurement_in(arena, text) || strstr(text, "assessed"));

    sl_output_tag tag;
    for (const char *rest = text; sl_output_tag_find(arena, rest, &tag); rest = tag.end)
        REQUIRE(rest <= tag.start && tag.start < tag.end && strstr(tag.start, tag.name));
}

static void check_passed_steps(sl_arena *arena, const char *text)
{
    rollout_passed_steps record = rollout_passed_steps_parse(text, HASH, true);
    const char *written = rollout_passed_steps_format(arena, &record, HASH, ROLLOUT_MAX_STEPS);
    rollout_passed_steps again = rollout_passed_steps_parse(written, HASH, true);
    REQUIRE(memcmp(record.passed, again.passed, sizeof record.passed) == 0);
}

static void check_annotations(sl_arena *arena, const char *text)
{
    json_t *object = sl_arena_pack(arena, "{}");
    for (const char *const *key =
             SL_STRINGS(SL_HISTORY_ANNOTATION, SL_COMMANDS_ANNOTATION, SL_ROLLED_BACK_ANNOTATION);
         *key; key++)
        sl_json_set_str(sl_json_ensure(object, "metadata", "annotations"), *key, text);

    sl_release_log releases = sl_release_log_read(arena, object, (sl_release_log){0});
    SL_EACH (entry, releases)
        REQUIRE(sl_release_entry_json(arena, entry));
    sl_command_log_pause(arena, object);
    const json_t *refused = sl_json_at(sl_rolled_back_read(arena, object), "refused");
    SL_JSON_EACH (entry, refused) {
        sl_release_key key = {sl_or(sl_json_str(entry, "digest"), "0"),
                              sl_json_at(entry, "versions")};
        sl_release_versions_text(arena, key.versions);
        REQUIRE(!sl_refused_find(sl_refused_without(arena, refused, key), key));
    }
}

static void check_gzip(fuzz_input *in)
{
    SL_AUTO_BUF given = {0}, unpacked = {0}, packed = {0}, again = {0};
    sl_buf_append(&given, in->text, in->length);
    REQUIRE(!sl_gunzip(&given, MAX_UNPACKED_BYTES, &unpacked) ||
            unpacked.length <= MAX_UNPACKED_BYTES);
    sl_gzip(in->text, &packed);
    REQUIRE(sl_gunzip(&packed, in->length, &again) && sl_equal(sl_buf_text(&again), in->text));
}

void fuzz_one(fuzz_input *in)
{
    check_message(in->arena, in->text);
    check_passed_steps(in->arena, in->text);
    check_annotations(in->arena, in->text);
    check_gzip(in);

    sl_named_version version = sl_named_version_parse(in->arena, in->text);
    sl_version_matches(version, (sl_named_version){"cart", sl_version_short(in->arena, in->text)});
}
