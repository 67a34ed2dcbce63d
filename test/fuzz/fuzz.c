#include "fuzz.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"

/* Each text is an allocation of its own, so that ASan sees a read past its end. */
static const char *exact_copy(sl_arena *arena, const void *bytes, size_t length)
{
    return sl_arena_own(arena, memcpy(sl_alloc(length + 1), bytes, length));
}

const char *fuzz_line(fuzz_input *in)
{
    size_t length = strcspn(in->text, "\n"), taken = length + (length < in->length);
    const char *line = exact_copy(in->arena, in->text, length);
    in->text += taken;
    in->length -= taken;
    return line;
}

json_t *fuzz_json(fuzz_input *in)
{
    json_t *value = NULL;
    sl_error err = {""};
    fuzz_refused(sl_json_parse(in->text, in->length, &value, &err), &err);
    return sl_arena_json(in->arena, value);
}

json_t *fuzz_mapping(fuzz_input *in)
{
    json_t *value = NULL;
    sl_yaml_parse(in->text, in->length, &value, NULL);
    sl_arena_json(in->arena, value);
    return json_is_object(value) ? value : NULL;
}

bool fuzz_refused(int result, sl_error *err)
{
    if (result >= 0)
        return false;
    REQUIRE(!sl_empty(err->text) && sl_utf8_valid(err->text, strlen(err->text)));
    err->text[0] = '\0';
    return true;
}

size_t fuzz_pick(uint64_t *state, size_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return bound ? (*state >> 33) % bound : 0;
}

void fuzz_fail(const char *claim, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, claim);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With jansson's own random seed, no run could be repeated. */
    json_object_seed(1);
    SL_AUTO_ARENA arena = {0};
    fuzz_one(&(fuzz_input){&arena, exact_copy(&arena, data, size), size});
    return 0;
}
