/* fuzz.h: what the fuzz targets share. A target defines fuzz_one(), and calls only pure functions.
 * The sanitizers and libFuzzer's caps watch it; REQUIRE states what else must hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct fuzz_input {
    sl_arena *arena;  /* released after each input */
    const char *text; /* may hold NULs, and has one after its end */
    size_t length;
} fuzz_input;

void fuzz_one(fuzz_input *in);

/* Takes the first line off the input, for targets that need several texts. */
const char *fuzz_line(fuzz_input *in);

/* The rest of the input as JSON, or NULL. */
json_t *fuzz_json(fuzz_input *in);

/* The input as a YAML or JSON mapping, or NULL. value_mutator.c changes such input. */
json_t *fuzz_mapping(fuzz_input *in);

/* Whether a call failed. If it did, it must have said why, in UTF-8; the text is then cleared, so
 * that the next failure must too. */
bool fuzz_refused(int result, sl_error *err);

/* From 0 up to, but without, `bound`; 0 if that is 0. It moves *state on. */
size_t fuzz_pick(uint64_t *state, size_t bound);

#define REQUIRE(claim) ((claim) ? (void)0 : fuzz_fail(#claim, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *claim, const char *file, int line);

/* libFuzzer's interface, for which it has no C header. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
