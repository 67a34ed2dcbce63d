/* generator.h: generators, which make rows of parameters for the template. A row is a JSON object:
 * nested for Go templates, and flat, with dots in its keys, for the other syntax. */
#pragma once

#include "domain/cluster.h"
#include "pass/pass.h"
#include "plan/appset/spec.h"

#define APPSET_MAX_APPLICATIONS 10000

/* Both leave their errors in the field. */
void appset_generators_check(sl_field *generators);
void appset_template_check(sl_field *template);

/* Generators fail with -EINPROGRESS while a lookup is under way, and with -SL_EOFFLINE if they need
 * a cluster and there is no pass. */
typedef struct appset_generation {
    sl_arena *arena;
    sl_pass *pass; /* NULL offline */
    const appset_spec *spec;
    /* All that the rows depend on besides the spec, for appset_inputs_unchanged(). */
    json_t *inputs;
    sl_strings *warnings; /* optional: gets what is allowed but probably not meant */

    /* The rest is set while the generators run. */
    int64_t *steps;              /* that the generators have taken so far */
    sl_known_clusters *clusters; /* listed once, since a matrix asks for them at each row */
    json_t *outer_row;           /* within a matrix's second generator: the row of its first */
    bool outer_is_foreign;       /* that row has text that anybody may have written */
} appset_generation;

/* The rows of one entry of `generators`, after its selector. Errors begin with its path. */
int appset_generate(appset_generation *generation, sl_field *entry, json_t **ret, sl_error *err);

/* The member of an entry that is not its selector: "list", "git" and so on. */
sl_field *appset_generator_of(sl_field *entry);

/* Whether the entry is a pullRequest generator, or has one within it. */
bool appset_lists_pull_requests(sl_field *entry);

/* A row such as that pullRequest generator makes, with every parameter. NULL if its values fail. */
json_t *appset_sample_pull_row(appset_generation *generation, sl_field *generator);

/* Whether a generation's inputs are as they were, which costs far less than generating again. Call
 * it at every pass: it is what keeps looking at the repositories. */
bool appset_inputs_unchanged(sl_pass *pass, const json_t *inputs);

/* ---- Between the generators' own files. Each appends to `rows`. */

typedef int appset_generator_fn(appset_generation *generation, sl_field *generator, json_t *rows,
                                sl_error *err);
appset_generator_fn appset_generate_list, appset_generate_clusters, appset_generate_git,
    appset_generate_pull_request, appset_generate_matrix, appset_generate_merge;
void appset_check_pull_request(sl_field *generator, int depth);

bool appset_clusters_unchanged(sl_pass *pass, const json_t *inputs);
bool appset_commits_unchanged(sl_pass *pass, const json_t *inputs);
bool appset_pulls_unchanged(sl_pass *pass, const json_t *inputs);
