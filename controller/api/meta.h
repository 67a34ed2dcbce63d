/* meta.h: what all Kubernetes objects have in common. Getters lend, and give NULL when absent. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/json.h"

#define SL_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

#define SL_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."
#define SL_MAX_NAME_LENGTH 253

/* Whether it is a DNS subdomain, which is what the API server asks of most objects' names. */
bool sl_is_valid_name(const char *text);

const char *sl_name(const json_t *object);
const char *sl_namespace(const json_t *object);
const char *sl_uid(const json_t *object);
const char *sl_label(const json_t *object, const char *key);
const char *sl_annotation(const json_t *object, const char *key);
int64_t sl_generation(const json_t *object);
int64_t sl_created_ms(const json_t *object);
/* resourceVersion as the number that it is; 0 if there is none. */
uint64_t sl_version(const json_t *object);
bool sl_being_deleted(const json_t *object);

/* What follows the name in the object's finalizer of that name: "", or a suffix such as
 * "/background". NULL if it has none. */
const char *sl_finalizer(const json_t *object, const char *name);
/* Adds it unless it is there in some form, or removes every form. */
void sl_set_finalizer(json_t *object, const char *name, bool present);

/* The owner reference that is marked as the controller. */
json_t *sl_controller_of(const json_t *object);
bool sl_is_controlled_by(const json_t *object, const char *uid);
/* Makes `owner` the controller of `object`, in place of all other owners. */
void sl_set_controller(json_t *object, const json_t *owner);

/* The entry of status.conditions with this type. */
json_t *sl_condition(const json_t *object, const char *type);
/* The same, but only if its status is this: "True" or "False". */
json_t *sl_condition_that_is(const json_t *object, const char *type, const char *status);

/* A Secret's value, decoded. The caller frees it. NULL if there is no such key. */
char *sl_secret_value(const json_t *secret, const char *key);

/* Whether an object of labels satisfies a LabelSelector. An empty or NULL selector matches all, and
 * an expression with an unknown operator matches none. */
bool sl_selector_matches(const json_t *selector, const json_t *labels);
/* The selector as kubectl writes it: "app=cart,tier in (a,b)". The caller frees it. */
char *sl_selector_text(const json_t *selector);
