/* store.h: the objects that Sluice has seen, as compact JSON text in one table for each watch. It
 * never moves backwards, whatever order watch events and the replies to writes arrive in. It does
 * no I/O: kube/cache.h fills it from clusters, and tests fill it by hand. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "api/kind.h"
#include "base/map.h"

/* When an entry was last heard of, relative to the start of the last list. */
typedef enum sl_heard {
    SL_HEARD_SINCE,
    SL_HEARD_BEFORE_LIST,
    SL_HEARD_IN_LIST,
} sl_heard;

/* One allocation. A change of the object replaces it. */
typedef struct sl_entry {
    const char *namespace, *name, *uid;
    const char *owner;        /* the UID of its controller, or "" */
    const char *text;         /* NULL once we have deleted the object */
    uint64_t version;         /* resourceVersion */
    struct sl_entry *sibling; /* the next with the same owner */
    sl_heard heard;
} sl_entry;

typedef enum sl_table_state {
    SL_TABLE_LOADING,
    SL_TABLE_READY,
    SL_TABLE_FAILED, /* it cannot be listed or watched now, so what it holds may be stale */
} sl_table_state;

typedef struct sl_table {
    const char *id;
    sl_ref scope; /* its namespace is NULL unless the table holds only one */
    sl_table_state state;
    char *problem;    /* when FAILED */
    bool denied;      /* when FAILED: by RBAC, so waiting will not help */
    bool unserved;    /* when FAILED: the server has no such kind */
    uint64_t version; /* how far the watch has come */
    sl_map entries;   /* by "namespace/name" */
    sl_map owned;     /* by owner: the first of its siblings */
    struct sl_store *store;
    sl_arena arena;
} sl_table;

/* Called after each change to a table's contents. Either entry may be NULL. After a change of its
 * state, both are. */
typedef void sl_store_cb(const sl_table *table, const sl_entry *before, const sl_entry *after,
                         void *userdata);

/* Starts as {0}. */
typedef struct sl_store {
    sl_map tables;
    bool by_namespace; /* treat every kind of the home cluster as by_namespace */
    sl_store_cb *changed;
    void *userdata;
} sl_store;

void sl_store_done(sl_store *store);

/* The table that holds, or would hold, what ref names. A new one is empty and LOADING. */
sl_table *sl_store_table(sl_store *store, sl_ref ref) SL_NONNULL;
/* The same, but NULL if there is none yet. */
sl_table *sl_store_find(const sl_store *store, sl_ref ref);
void sl_store_drop(sl_store *store, sl_table *table);

void sl_table_set_state(sl_table *table, sl_table_state state, const char *problem);
/* Whether the table has failed because its kind is denied or not served. */
bool sl_table_is_refused(const sl_table *table);

const sl_entry *sl_table_get(const sl_table *table, const char *namespace, const char *name);

/* Takes in an object, unless the table has it at that version or a later one. */
void sl_table_put(sl_table *table, const json_t *object);
/* A watch saw the object go, at the version that it carries. */
void sl_table_remove(sl_table *table, const json_t *object);

/* Call these when a list starts, for each of its objects, and when it ends at `version`. A list
 * overrules all that the table held when the list started, even later versions: a restore of etcd
 * takes versions back. */
void sl_table_list_begin(sl_table *table);
void sl_table_list_item(sl_table *table, const json_t *object);
void sl_table_list_end(sl_table *table, uint64_t version);

/* Our own write was answered with this object. */
void sl_table_wrote(sl_table *table, const json_t *object);
/* Our own delete removed the object. It stays hidden until the watch has caught up. */
void sl_table_deleted(sl_table *table, const char *namespace, const char *name, const char *uid);

/* A topic is something to be woken for: the hash of a table, one of these aspects, and a key.
 * Two that collide cost a needless pass and nothing else. */
typedef enum sl_aspect {
    SL_ASPECT_STATE,     /* no key */
    SL_ASPECT_OBJECT,    /* namespace and name */
    SL_ASPECT_OWNER,     /* the owner's UID */
    SL_ASPECT_NAMESPACE, /* a namespace, or none for all */
} sl_aspect;
uint64_t sl_topic(const sl_table *table, sl_aspect aspect, const char *key, const char *subkey);
