/* check.h: cmocka, with tables of named rows and assertions on text and JSON. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>

#include "base/macro.h"

/* Runs check(&row) as a test for each row of an array of structs that begin with `name`. Returns
 * the number that failed. */
#define RUN_ROWS(rows, check) run_rows(#rows, rows, SL_COUNT(rows), sizeof((rows)[0]), check)
int run_rows(const char *group, const void *rows, size_t count, size_t size,
             CMUnitTestFunction check);

/* A new reference. Fails the test unless the text is one YAML document. */
json_t *yaml(const char *text);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
/* The value equals the YAML. */
#define assert_json(value, want) check_json(value, want, true, __FILE__, __LINE__)
/* The value has all that the YAML has. Lists match element by element, and null means absent. */
#define assert_json_has(value, want) check_json(value, want, false, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, const char *file, int line);
void check_json(const json_t *value, const char *want, bool exact, const char *file, int line);
bool json_has(const json_t *value, const json_t *want);
