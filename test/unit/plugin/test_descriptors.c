/* The tables of kinds and methods match plugin.proto, and every field of every message survives the
 * way from JSON to the wire and back. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "plugin/message.h"
#include "plugin/method.h"
#include "support/check.h"

#define BYTES(text) .bytes = (text), .length = sizeof(text) - 1
#define EVERY_TYPE (&sluice__test__every_type__descriptor)

extern const ProtobufCMessageDescriptor sluice__test__every_type__descriptor;

static void assert_round_trip(const ProtobufCMessageDescriptor *type, json_t *message)
{
    SL_AUTO_ARENA arena = {0};
    SL_AUTO_BUF bytes = {0};
    json_auto_t *back = NULL;
    sl_error err;
    if (sl_message_encode(type, message, &bytes, &err) < 0 ||
        sl_message_decode(type, sl_buf_text(&bytes), bytes.length, &back, &err) < 0)
        fail_msg("%s: %s", type->name, err.text);
    assert_string_equal(sl_arena_own(&arena, sl_json_dump(back)),
                        sl_arena_own(&arena, sl_json_dump(message)));
}

/* ---- A walk over the descriptors. */

typedef struct walk {
    sl_arena arena;
    const char *source; /* of the .proto file, which says which fields are maps */
    sl_strings visited; /* the short names of messages */
} walk;

static void walk_done(walk *w)
{
    sl_arena_done(&w->arena);
}

static sl_strings source_lines(walk *w, const char *path)
{
    assert_int_equal(sl_file_text(&w->arena, path, &w->source, NULL), 0);
    return sl_split(&w->arena, w->source, '\n');
}

/* The word that follows the prefix, or NULL. */
static const char *word_after(walk *w, const char *line, const char *prefix)
{
    const char *rest = sl_skip_prefix(line, prefix);
    return rest ? sl_arena_strndup(&w->arena, rest, strcspn(rest, " ()")) : NULL;
}

/* A value that is not the default, and that needs all the bits of its type. */
static json_t *sample_of(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCEnumDescriptor *values = field->descriptor;
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_integer(INT32_MIN);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_integer(UINT32_MAX);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return json_integer(INT64_MIN);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_string("18446744073709551615");
    case PROTOBUF_C_TYPE_FLOAT:
        return json_real(-1.5);
    case PROTOBUF_C_TYPE_DOUBLE:
        return json_real(1e300);
    case PROTOBUF_C_TYPE_BOOL:
        return json_true();
    case PROTOBUF_C_TYPE_ENUM:
        return json_string(values->values[values->n_values - 1].name);
    case PROTOBUF_C_TYPE_STRING:
        return json_string("é");
    case PROTOBUF_C_TYPE_BYTES:
        return json_string("AP8A");
    case PROTOBUF_C_TYPE_MESSAGE:
        break;
    }
    return json_object();
}

static void visit(walk *w, const ProtobufCMessageDescriptor *type);

static json_t *sample_field(walk *w, const ProtobufCFieldDescriptor *field)
{
    sl_arena *arena = &w->arena;
    bool map = strstr(w->source, sl_arena_format(arena, "> %s = %u;", field->name, field->id));
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    const ProtobufCFieldDescriptor *element = map ? &entry->fields[1] : field;
    if (element->type == PROTOBUF_C_TYPE_MESSAGE)
        visit(w, element->descriptor);

    json_t *value = sl_arena_json(arena, sample_of(element));
    if (map) {
        json_t *key = sl_arena_json(arena, sample_of(&entry->fields[0]));
        return sl_arena_pack(arena, "{s:O}", sl_json_plain(arena, key), value);
    }
    return field->label == PROTOBUF_C_LABEL_REPEATED ? sl_arena_pack(arena, "[O, O]", value, value)
                                                     : value;
}

static void visit(walk *w, const ProtobufCMessageDescriptor *type)
{
    if (sl_contains(w->visited, type->short_name))
        return;
    *SL_PUSH(&w->arena, w->visited) = type->short_name;
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        assert_round_trip(type,
                          sl_arena_pack(&w->arena, "{s:O}", field->name, sample_field(w, field)));
    }
}

static void each_rpc_of_the_protocol_has_a_method_whose_messages_round_trip(void **state)
{
    (void)state;
    SL_CLEANUP(walk_done) walk w = {0};
    sl_strings lines = source_lines(&w, PROJECT_FOLDER "/proto/sluice/plugin/v1/plugin.proto");
    const char *service = NULL;
    SL_EACH (line, lines) {
        service = sl_or(word_after(&w, *line, "service "), service);
        const char *rpc = word_after(&w, *line, "rpc ");
        if (!rpc)
            continue;
        const sl_method *method = sl_method_find(sl_arena_format(&w.arena, "%s/%s", service, rpc));
        assert_non_null(method);
        assert_string_equal(*line, sl_arena_format(&w.arena, "rpc %s(%s) returns (%s);", rpc,
                                                   method->request->short_name,
                                                   method->response->short_name));
        assert_true(sl_method_kind(method) || sl_equal(service, "Plugin"));
        visit(&w, method->request);
        visit(&w, method->response);
    }
    assert_true(w.visited.count > 0);
    SL_EACH (line, lines) {
        const char *message = word_after(&w, *line, "message ");
        if (message && !sl_contains(w.visited, message))
            fail_msg("no method uses %s", message);
    }
}

static void each_type_of_field_round_trips(void **state)
{
    (void)state;
    SL_CLEANUP(walk_done) walk w = {0};
    source_lines(&w, PROJECT_FOLDER "/test/unit/plugin/every_type.proto");
    visit(&w, EVERY_TYPE);
    assert_true(sl_contains(w.visited, "HeaderEntry"));
}

static void each_kind_is_in_its_place_and_names_fields_of_the_protocol(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    const ProtobufCMessageDescriptor *info = sl_method_find("Plugin/InitPlugin")->response;
    SL_EACH_PLUGIN_KIND (kind) {
        const sl_method *run = sl_method_find(sl_arena_format(
            &arena, "%s/%s", kind->service, kind->id == SL_ROUTER_PLUGINS ? "Route" : "Run"));
        assert_ptr_equal(&sl_plugin_kinds[kind->id], kind);
        assert_ptr_equal(sl_method_kind(run), kind);
        assert_non_null(protobuf_c_message_descriptor_get_field_by_name(info, kind->serves_field));
        assert_non_null(
            protobuf_c_message_descriptor_get_field_by_name(run->response, kind->requeue_field));
    }
    assert_null(sl_plugin_kind_of_service("TrafficPlugin"));
}

/* ---- Single values. */

static const struct wire_row {
    const char *name, *json;
    const char *bytes;
    size_t length;
} wires[] = {
    {"an int64 past 32 bits", "{an_int64: 4294967296}", BYTES("\x30\x80\x80\x80\x80\x10")},
    {"a sint64", "{a_sint64: -1}", BYTES("\x38\x01")},
    {"a uint64 that fits a number", "{a_uint64: 1}", BYTES("\x48\x01")},
    {"bytes with a NUL", "{blob: AP8=}", BYTES("\x7a\x02\x00\xff")},
    {"empty bytes are left out", "{}", BYTES("\x7a\x00")},
    {"empty bytes in a oneof", "{token: ''}", BYTES("\xda\x01\x00")},
    {"a list of RouteEntry is no map", "{route: [{key: a}]}",
     BYTES("\x9a\x01\x03\x0a\x01"
           "a")},
    {"a map's entry of defaults", "{weight_by_name: {'': 0}}", BYTES("\xb2\x01\x00")},
    {"a map's entry without its message", "{route_by_port: {'80': {}}}",
     BYTES("\xba\x01\x02\x08\x50")},
};

static void check_wire(void **state)
{
    const struct wire_row *row = *state;
    json_auto_t *got = NULL;
    assert_int_equal(sl_message_decode(EVERY_TYPE, row->bytes, row->length, &got, NULL), 0);
    assert_json(got, row->json);
    assert_round_trip(EVERY_TYPE, got);
}

static const struct refusal_row {
    const char *name, *json, *error;
} refusals[] = {
    {"a fraction as an int64", "{an_int64: 1.5}", "an_int64: wrong type"},
    {"a negative uint64", "{a_uint64: -1}", "a_uint64: wrong type or range"},
    {"a negative uint64 as text", "{a_uint64: '-1'}", "a_uint64: wrong type or range"},
    {"a uint64 that is too large", "{a_uint64: '18446744073709551616'}", "range"},
    {"a float that is too large", "{a_float: 1.0e+39}", "a_float: wrong type or range"},
    {"bytes that are not base64", "{blob: '!'}", "blob: wrong type"},
    {"a word as an integer key", "{route_by_port: {http: {}}}", "route_by_port: key: wrong type"},
    {"an object for a list of RouteEntry", "{route: {a: b}}", "route: must be an array"},
    {"a list for a map", "{weight_by_name: []}", "weight_by_name: must be an object"},
    {"two fields of a oneof", "{count: 1, token: ''}", "token: another field of its oneof"},
};

static void check_refusal(void **state)
{
    const struct refusal_row *row = *state;
    json_auto_t *message = yaml(row->json);
    SL_AUTO_BUF bytes = {0};
    sl_error err;
    assert_int_equal(sl_message_encode(EVERY_TYPE, message, &bytes, &err), -EINVAL);
    assert_contains(err.text, row->error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rpc_of_the_protocol_has_a_method_whose_messages_round_trip),
        cmocka_unit_test(each_type_of_field_round_trips),
        cmocka_unit_test(each_kind_is_in_its_place_and_names_fields_of_the_protocol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_ROWS(wires, check_wire) +
           RUN_ROWS(refusals, check_refusal);
}
