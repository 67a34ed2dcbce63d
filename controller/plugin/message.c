#include "plugin/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"

typedef ProtobufCFieldDescriptor field_type;

/* Indexes of the fields of a map's entry. */
#define MAP_KEY 0
#define MAP_VALUE 1

/* Where protobuf-c keeps a field's value, and its count or the case of its oneof. */
#define VALUE_OF(message, field) ((void *)((char *)(message) + (field)->offset))
#define QUANTIFIER_OF(message, field) ((void *)((char *)(message) + (field)->quantifier_offset))

/* How protobuf-c stores a value. Types that differ only on the wire share one. */
typedef enum storage {
    INT32,
    UINT32,
    INT64,
    UINT64,
    FLOAT,
    DOUBLE,
    BOOL,
    ENUM,
    STRING,
    BYTES,
    MESSAGE,
} storage;

static const struct {
    storage as;
    size_t size;
} types[] = {
    [PROTOBUF_C_TYPE_INT32] = {INT32, sizeof(int32_t)},
    [PROTOBUF_C_TYPE_SINT32] = {INT32, sizeof(int32_t)},
    [PROTOBUF_C_TYPE_SFIXED32] = {INT32, sizeof(int32_t)},
    [PROTOBUF_C_TYPE_UINT32] = {UINT32, sizeof(uint32_t)},
    [PROTOBUF_C_TYPE_FIXED32] = {UINT32, sizeof(uint32_t)},
    [PROTOBUF_C_TYPE_INT64] = {INT64, sizeof(int64_t)},
    [PROTOBUF_C_TYPE_SINT64] = {INT64, sizeof(int64_t)},
    [PROTOBUF_C_TYPE_SFIXED64] = {INT64, sizeof(int64_t)},
    [PROTOBUF_C_TYPE_UINT64] = {UINT64, sizeof(uint64_t)},
    [PROTOBUF_C_TYPE_FIXED64] = {UINT64, sizeof(uint64_t)},
    [PROTOBUF_C_TYPE_FLOAT] = {FLOAT, sizeof(float)},
    [PROTOBUF_C_TYPE_DOUBLE] = {DOUBLE, sizeof(double)},
    [PROTOBUF_C_TYPE_BOOL] = {BOOL, sizeof(protobuf_c_boolean)},
    [PROTOBUF_C_TYPE_ENUM] = {ENUM, sizeof(int)},
    [PROTOBUF_C_TYPE_STRING] = {STRING, sizeof(char *)},
    [PROTOBUF_C_TYPE_BYTES] = {BYTES, sizeof(ProtobufCBinaryData)},
    [PROTOBUF_C_TYPE_MESSAGE] = {MESSAGE, sizeof(ProtobufCMessage *)},
};

static storage storage_of(const field_type *field)
{
    return types[field->type].as;
}

static size_t element_size(const field_type *field)
{
    return types[field->type].size;
}

/* The type that protoc declares for a map: "pkg.Parent.HeaderRoutesEntry" for `header_routes`. */
static char *map_entry_name(const ProtobufCMessageDescriptor *parent, const char *field_name)
{
    sl_buf name = {0};
    sl_buf_printf(&name, "%s.", parent->name);
    for (const char *at = field_name; *at; at++) {
        bool begins_word = at == field_name || at[-1] == '_';
        if (*at != '_')
            sl_buf_putc(&name, (char)(begins_word ? toupper((unsigned char)*at) : *at));
    }
    sl_buf_puts(&name, "Entry");
    return sl_buf_take(&name);
}

/* protobuf-c drops the map_entry option, so a map is recognised by its definition: a repeated field
 * whose type has exactly the place, name and two fields that protoc gives it. */
static bool is_map(const ProtobufCMessageDescriptor *parent, const field_type *field)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED || storage_of(field) != MESSAGE)
        return false;
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    SL_AUTO_FREE char *name = map_entry_name(parent, field->name);
    return sl_equal(entry->name, name) && entry->n_fields == 2 &&
           sl_equal(entry->fields[MAP_KEY].name, "key") &&
           sl_equal(entry->fields[MAP_VALUE].name, "value");
}

static bool in_oneof(const field_type *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

/* ---- From JSON. */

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

static bool read_float(const json_t *value, float *ret)
{
    double number = 0;
    bool valid = read_double(value, &number);
    *ret = (float)number;
    return valid && (isfinite(*ret) || !isfinite(number));
}

static bool is_integer_within(const json_t *value, int64_t min, int64_t max)
{
    json_int_t number = json_integer_value(value);
    return json_is_integer(value) && number >= min && number <= max;
}

static bool read_uint64(const json_t *value, uint64_t *ret)
{
    const char *digits = json_string_value(value);
    if (!digits) {
        *ret = (uint64_t)json_integer_value(value);
        return is_integer_within(value, 0, INT64_MAX);
    }
    char *end = NULL;
    errno = 0;
    *ret = strtoull(digits, &end, 10);
    return isdigit((unsigned char)*digits) && !*end && errno == 0;
}

static bool read_bytes(sl_arena *arena, const json_t *value, ProtobufCBinaryData *ret)
{
    ret->data =
        (uint8_t *)sl_arena_own(arena, sl_base64_decode(json_string_value(value), &ret->len));
    return ret->data;
}

static bool read_enum(const ProtobufCEnumDescriptor *type, const json_t *value, int *ret)
{
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value_by_name(type, sl_or(json_string_value(value), ""));
    *ret = known ? known->value : 0;
    return known;
}

static bool build_scalar(sl_arena *arena, const field_type *field, const json_t *value, void *slot)
{
    switch (storage_of(field)) {
    case INT32:
        *(int32_t *)slot = (int32_t)json_integer_value(value);
        return is_integer_within(value, INT32_MIN, INT32_MAX);
    case UINT32:
        *(uint32_t *)slot = (uint32_t)json_integer_value(value);
        return is_integer_within(value, 0, UINT32_MAX);
    case INT64:
        *(int64_t *)slot = json_integer_value(value);
        return json_is_integer(value);
    case UINT64:
        return read_uint64(value, slot);
    case FLOAT:
        return read_float(value, slot);
    case DOUBLE:
        return read_double(value, slot);
    case BOOL:
        *(protobuf_c_boolean *)slot = json_is_true(value);
        return json_is_boolean(value);
    case ENUM:
        return read_enum(field->descriptor, value, slot);
    case STRING:
        *(const char **)slot = json_string_value(value);
        return json_is_string(value);
    case BYTES:
        return read_bytes(arena, value, slot);
    case MESSAGE:
        break;
    }
    return false;
}

static int build_element(sl_arena *arena, const field_type *field, json_t *value, void *slot,
                         sl_error *err)
{
    if (storage_of(field) == MESSAGE)
        return build_message(arena, field->descriptor, value, slot, err);
    return build_scalar(arena, field, value, slot)
               ? 0
               : sl_error_set(err, -EINVAL, "wrong type or range");
}

/* The object as an array of {key, value}, or NULL if it is no object. */
static json_t *map_entries(sl_arena *arena, const ProtobufCMessageDescriptor *entry, json_t *map)
{
    bool text_keys = storage_of(&entry->fields[MAP_KEY]) == STRING;
    json_t *entries = sl_arena_json(arena, json_array());
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        json_t *typed = text_keys ? NULL : sl_arena_json(arena, sl_json_load(key));
        json_t *item = json_is_integer(typed) || json_is_boolean(typed)
                           ? json_pack("{s:O, s:O}", "key", typed, "value", value)
                           : json_pack("{s:s, s:O}", "key", key, "value", value);
        json_array_append_new(entries, item);
    }
    return json_is_object(map) ? entries : NULL;
}

static int build_field(sl_arena *arena, ProtobufCMessage *message, const field_type *field,
                       json_t *value, sl_error *err)
{
    if (in_oneof(field)) {
        uint32_t *chosen = QUANTIFIER_OF(message, field);
        if (*chosen)
            return sl_error_set(err, -EINVAL, "another field of its oneof is set");
        *chosen = field->id;
    }
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return build_element(arena, field, value, VALUE_OF(message, field), err);

    bool map = is_map(message->descriptor, field);
    json_t *list = map ? map_entries(arena, field->descriptor, value) : value;
    if (!json_is_array(list))
        return sl_error_set(err, -EINVAL, "must be %s", map ? "an object" : "an array");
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

/* ---- To JSON. */

/* protobuf-c forgets the length of a string, so "{}\0junk" would read as "{}". This allocator
 * stores each block's size before the block, where describe_string() finds it. */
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

static json_t *describe_uint64(uint64_t number)
{
    return number <= INT64_MAX ? json_integer((json_int_t)number)
                               : json_sprintf("%" PRIu64, number);
}

static json_t *describe_bytes(const ProtobufCBinaryData *bytes)
{
    SL_AUTO_FREE char *text = bytes->len ? sl_base64_encode(bytes->data, bytes->len) : NULL;
    return json_string(sl_or(text, ""));
}

static int describe_message(const ProtobufCMessage *message, json_t **ret, sl_error *err);

static int describe_element(const field_type *field, const void *slot, json_t **ret, sl_error *err)
{
    switch (storage_of(field)) {
    case INT32:
        *ret = json_integer(*(const int32_t *)slot);
        break;
    case UINT32:
        *ret = json_integer(*(const uint32_t *)slot);
        break;
    case INT64:
        *ret = json_integer(*(const int64_t *)slot);
        break;
    case UINT64:
        *ret = describe_uint64(*(const uint64_t *)slot);
        break;
    case FLOAT:
        *ret = describe_double(*(const float *)slot);
        break;
    case DOUBLE:
        *ret = describe_double(*(const double *)slot);
        break;
    case BOOL:
        *ret = json_boolean(*(const protobuf_c_boolean *)slot);
        break;
    case BYTES:
        *ret = describe_bytes(slot);
        break;
    case ENUM:
        return describe_enum(field->descriptor, *(const int *)slot, ret, err);
    case STRING:
        return describe_string(*(const char *const *)slot, ret, err);
    case MESSAGE:
        return describe_message(*(ProtobufCMessage *const *)slot, ret, err);
    }
    return 0;
}

static int describe_list(const ProtobufCMessage *message, const field_type *field, json_t **ret,
                         sl_error *err)
{
    json_auto_t *list = json_array();
    const char *elements = *(char **)VALUE_OF(message, field);
    for (size_t i = 0; i < *(size_t *)QUANTIFIER_OF(message, field); i++) {
        json_t *item = NULL;
        int r = describe_element(field, elements + i * element_size(field), &item, err);
        if (r < 0)
            return r;
        json_array_append_new(list, item);
    }
    *ret = json_incref(list);
    return 0;
}

/* An entry's key and value count even when they have their defaults. Of equal keys the last wins.
 */
static int add_map_entry(json_t *map, const ProtobufCMessage *entry, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    json_t *parts[2] = {0};
    for (size_t i = 0; i < SL_COUNT(parts); i++) {
        const field_type *field = &entry->descriptor->fields[i];
        int r = describe_element(field, VALUE_OF(entry, field), &parts[i], err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", field->name);
        sl_arena_json(&arena, parts[i]);
    }
    json_object_set(map, sl_json_plain(&arena, parts[MAP_KEY]), parts[MAP_VALUE]);
    return 0;
}

static int describe_field(const ProtobufCMessage *message, const field_type *field, json_t **ret,
                          sl_error *err)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return describe_element(field, VALUE_OF(message, field), ret, err);
    if (!is_map(message->descriptor, field))
        return describe_list(message, field, ret, err);

    json_auto_t *map = json_object();
    ProtobufCMessage *const *entries = *(ProtobufCMessage ***)VALUE_OF(message, field);
    for (size_t i = 0; i < *(size_t *)QUANTIFIER_OF(message, field); i++) {
        int r = add_map_entry(map, entries[i], err);
        if (r < 0)
            return r;
    }
    *ret = json_incref(map);
    return 0;
}

static bool is_present(const ProtobufCMessage *message, const field_type *field)
{
    static const char zeros[sizeof(ProtobufCBinaryData)];
    if (in_oneof(field))
        return *(uint32_t *)QUANTIFIER_OF(message, field) == field->id;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(size_t *)QUANTIFIER_OF(message, field) > 0;
    if (storage_of(field) == STRING)
        return *(char **)VALUE_OF(message, field) != protobuf_c_empty_string;
    return memcmp(VALUE_OF(message, field), zeros, element_size(field)) != 0;
}

/* NULL, which a map's entry can hold, is an empty message. */
static int describe_message(const ProtobufCMessage *message, json_t **ret, sl_error *err)
{
    json_auto_t *object = json_object();
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const field_type *field = &message->descriptor->fields[i];
        if (!is_present(message, field))
            continue;
        json_auto_t *value = NULL;
        int r = describe_field(message, field, &value, err);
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
