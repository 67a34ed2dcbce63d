#include "plugin/message.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"

typedef ProtobufCFieldDescriptor field_type;

/* Where protobuf-c keeps a field, and its count or its oneof's case. */
#define VALUE_OF(message, field) ((void *)((char *)(message) + (field)->offset))
#define QUANTIFIER_OF(message, field) ((void *)((char *)(message) + (field)->quantifier_offset))

static size_t element_size(const field_type *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(double);
    default:
        return sizeof(uint32_t);
    }
}

/* A map is a repeated message of a key and a value, which protoc names after the field. */
static bool is_map(const field_type *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && sl_ends_with(type->short_name, "Entry");
}

static bool in_oneof(const field_type *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

static int build_message(sl_arena *arena, const ProtobufCMessageDescriptor *type, json_t *value,
                         ProtobufCMessage **ret, sl_error *err);

static bool read_double(const json_t *value, double *ret)
{
    const char *word = json_string_value(value);
    *ret = !word                         ? json_number_value(value)
           : sl_equal(word, "Infinity")  ? INFINITY
           : sl_equal(word, "-Infinity") ? -INFINITY
                                         : NAN;
    return json_is_number(value) || sl_one_of(word, SL_STRINGS("NaN", "Infinity", "-Infinity"));
}

static bool read_integer(const json_t *value, int64_t min, int64_t max, uint32_t *ret)
{
    json_int_t number = json_integer_value(value);
    *ret = (uint32_t)number;
    return json_is_integer(value) && number >= min && number <= max;
}

static bool read_enum(const ProtobufCEnumDescriptor *type, const json_t *value, int *ret)
{
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value_by_name(type, sl_or(json_string_value(value), ""));
    *ret = known ? known->value : 0;
    return known;
}

static bool build_scalar(const field_type *field, const json_t *value, void *slot)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        *(const char **)slot = json_string_value(value);
        return json_is_string(value);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)slot = json_is_true(value);
        return json_is_boolean(value);
    case PROTOBUF_C_TYPE_INT32:
        return read_integer(value, INT32_MIN, INT32_MAX, slot);
    case PROTOBUF_C_TYPE_UINT32:
        return read_integer(value, 0, UINT32_MAX, slot);
    case PROTOBUF_C_TYPE_DOUBLE:
        return read_double(value, slot);
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field->descriptor, value, slot);
    default:
        return false;
    }
}

static int build_element(sl_arena *arena, const field_type *field, json_t *value, void *slot,
                         sl_error *err)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return build_message(arena, field->descriptor, value, slot, err);
    return build_scalar(field, value, slot) ? 0 : sl_error_set(err, -EINVAL, "wrong type or range");
}

static json_t *map_entries(sl_arena *arena, json_t *map)
{
    json_t *entries = sl_arena_json(arena, json_array());
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value)
        json_array_append_new(entries, json_pack("{s:s, s:O}", "key", key, "value", value));
    return json_is_object(map) ? entries : NULL;
}

static int build_field(sl_arena *arena, ProtobufCMessage *message, const field_type *field,
                       json_t *value, sl_error *err)
{
    if (in_oneof(field))
        *(uint32_t *)QUANTIFIER_OF(message, field) = field->id;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return build_element(arena, field, value, VALUE_OF(message, field), err);

    json_t *list = is_map(field) ? map_entries(arena, value) : value;
    if (!json_is_array(list))
        return sl_error_set(err, -EINVAL, "must be %s", is_map(field) ? "an object" : "an array");
    char *elements = sl_arena_alloc(arena, json_array_size(list) * element_size(field));
    *(size_t *)QUANTIFIER_OF(message, field) = json_array_size(list);
    *(void **)VALUE_OF(message, field) = elements;
    SL_JSON_EACH (item, list) {
        int r = build_element(arena, field, item, elements + item_index * element_size(field), err);
        if (r < 0)
            return r;
    }
    return 0;
}

/* The message borrows the value's strings. */
static int build_message(sl_arena *arena, const ProtobufCMessageDescriptor *type, json_t *value,
                         ProtobufCMessage **ret, sl_error *err)
{
    if (!json_is_object(value))
        return sl_error_set(err, -EINVAL, "must be an object");
    ProtobufCMessage *message = sl_arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);

    const char *name;
    json_t *member;
    json_object_foreach (value, name, member) {
        const field_type *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
        if (!field)
            return sl_error_set(err, -EINVAL, "%s: not a field of %s", name, type->short_name);
        int r = json_is_null(member) ? 0 : build_field(arena, message, field, member, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", name);
    }
    *ret = message;
    return 0;
}

int sl_message_encode(const ProtobufCMessageDescriptor *type, json_t *value, sl_buf *out,
                      sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    ProtobufCMessage *message = NULL;
    int r = build_message(&arena, type, value, &message, err);
    if (r < 0)
        return r;
    uint8_t *bytes = sl_arena_alloc(&arena, protobuf_c_message_get_packed_size(message));
    sl_buf_append(out, bytes, protobuf_c_message_pack(message, bytes));
    return 0;
}

/* protobuf-c forgets the length of a string, so "{}\0junk" would read as "{}". Its allocations
 * carry their size before them, which gives the length back. */
static void *allocate_sized(void *arena, size_t size)
{
    size_t *block = sl_arena_alloc(arena, sizeof(size_t) + size);
    *block = size;
    return block + 1;
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

static int describe_string(const char *text, json_t **ret, sl_error *err)
{
    size_t length = text == protobuf_c_empty_string ? 0 : ((const size_t *)text)[-1] - 1;
    if (strlen(text) != length)
        return sl_error_set(err, -EBADMSG, "holds a NUL byte");
    *ret = json_string(text);
    return *ret ? 0 : sl_error_set(err, -EBADMSG, "not valid UTF-8");
}

static int describe_enum(const ProtobufCEnumDescriptor *type, int number, json_t **ret,
                         sl_error *err)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, number);
    if (!known)
        return sl_error_set(err, -EBADMSG, "unknown value %d", number);
    *ret = json_string(known->name);
    return 0;
}

static json_t *describe_double(double number)
{
    if (isfinite(number))
        return json_real(number);
    return json_string(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static int describe_message(const ProtobufCMessage *message, json_t **ret, sl_error *err);

static int describe_element(const field_type *field, const void *slot, json_t **ret, sl_error *err)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return describe_message(*(ProtobufCMessage *const *)slot, ret, err);
    case PROTOBUF_C_TYPE_STRING:
        return describe_string(*(const char *const *)slot, ret, err);
    case PROTOBUF_C_TYPE_ENUM:
        return describe_enum(field->descriptor, *(const int *)slot, ret, err);
    case PROTOBUF_C_TYPE_BOOL:
        *ret = json_boolean(*(const protobuf_c_boolean *)slot);
        return 0;
    case PROTOBUF_C_TYPE_INT32:
        *ret = json_integer(*(const int32_t *)slot);
        return 0;
    case PROTOBUF_C_TYPE_UINT32:
        *ret = json_integer(*(const uint32_t *)slot);
        return 0;
    case PROTOBUF_C_TYPE_DOUBLE:
        *ret = describe_double(*(const double *)slot);
        return 0;
    default:
        return sl_error_set(err, -ENOTSUP, "a type of field that Sluice cannot read");
    }
}

static int describe_repeated(const ProtobufCMessage *message, const field_type *field, json_t **ret,
                             sl_error *err)
{
    json_auto_t *all = is_map(field) ? json_object() : json_array();
    const char *elements = *(char **)VALUE_OF(message, field);
    for (size_t i = 0; i < *(size_t *)QUANTIFIER_OF(message, field); i++) {
        json_auto_t *item = NULL;
        int r = describe_element(field, elements + i * element_size(field), &item, err);
        if (r < 0)
            return r;
        if (json_is_array(all))
            json_array_append(all, item);
        else
            json_object_set_new(all, sl_or(sl_json_str(item, "key"), ""),
                                json_string(sl_or(sl_json_str(item, "value"), "")));
    }
    *ret = json_incref(all);
    return 0;
}

static bool is_present(const ProtobufCMessage *message, const field_type *field)
{
    static const char zeros[sizeof(double)];
    if (in_oneof(field))
        return *(uint32_t *)QUANTIFIER_OF(message, field) == field->id;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(size_t *)QUANTIFIER_OF(message, field) > 0;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return *(char **)VALUE_OF(message, field) != protobuf_c_empty_string;
    return memcmp(VALUE_OF(message, field), zeros, element_size(field)) != 0;
}

static int describe_message(const ProtobufCMessage *message, json_t **ret, sl_error *err)
{
    json_auto_t *object = json_object();
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const field_type *field = &message->descriptor->fields[i];
        if (!is_present(message, field))
            continue;
        json_auto_t *value = NULL;
        int r = field->label == PROTOBUF_C_LABEL_REPEATED
                    ? describe_repeated(message, field, &value, err)
                    : describe_element(field, VALUE_OF(message, field), &value, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", field->name);
        if (in_oneof(field) || !json_is_string(value) || json_string_length(value) > 0)
            json_object_set(object, field->name, value);
    }
    *ret = json_incref(object);
    return 0;
}

int sl_message_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t length,
                      json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    ProtobufCAllocator allocator = {allocate_sized, leave_to_arena, &arena};
    const ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, length, bytes);
    if (!message)
        return sl_error_set(err, -EBADMSG, "not a %s in protobuf's encoding", type->short_name);
    return describe_message(message, ret, err);
}
