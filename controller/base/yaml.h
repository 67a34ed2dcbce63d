/* yaml.h: YAML to JSON, typed as kubectl and Helm type it (YAML 1.1: `yes` is true, `010` is 8).
 * CRLF, a byte order mark, UTF-16, anchors, `<<` merges and any JSON work. Errors begin "line N: ".
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

#define SL_YAML_MAX_BYTES (32 * SL_MIB)  /* of the text */
#define SL_YAML_MAX_MEMORY (64 * SL_MIB) /* that its values take, with aliases expanded */
#define SL_YAML_MAX_DEPTH 200

/* An array of the documents that are not empty. ret_lines may be NULL; if not, it gets an array
 * with an object for each of them, from a field's path ("spec.steps[2].pause"; "" for the document)
 * to its line, counted from 1. Paths after the first 32 MiB of them are left out. */
int sl_yaml_parse_all(const char *text, size_t length, json_t **ret, json_t **ret_lines,
                      sl_error *err);

/* At most one document. None gives JSON null. */
int sl_yaml_parse(const char *text, size_t length, json_t **ret, sl_error *err);

/* The same, as kustomize reads a values file that it merges: `yes` and `off` are strings, and a key
 * with nothing after it is left out. */
int sl_yaml_parse_as_kustomize(const char *text, size_t length, json_t **ret, sl_error *err);

/* What an unquoted scalar means: null, a boolean, a number, or else a string. */
json_t *sl_yaml_plain(const char *text);

/* For readers of libyaml's events: replaces the event with the next one. The parser's input must
 * be a string. */
struct yaml_parser_s;
struct yaml_event_s;
int sl_yaml_next(struct yaml_parser_s *parser, struct yaml_event_s *event, sl_error *err);
