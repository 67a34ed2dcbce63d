/* repository.h: where a source lives, and how to get in.
 *
 * A repository may hold credentials, so it goes into a job's input and nowhere else. */
#pragma once

#include "domain/project.h"

typedef enum sl_repository_type {
    SL_REPOSITORY_GIT,
    SL_REPOSITORY_HELM,
    SL_REPOSITORY_OCI,
} sl_repository_type;

/* Here and below, a text that is not set is NULL, and never empty. */
typedef struct sl_credentials {
    const char *username, *password;
    const char *bearer_token, *identity_token;
    const char *ssh_private_key;
    const char *helper; /* a Docker credential helper, which gives the others */
    /* A GitHub App, for Git. Its installation is looked up unless it is given. */
    const char *app_id, *app_installation, *app_key;
    const char *api_url; /* of the Git host's API, if that is not in its usual place */
} sl_credentials;

/* Public keys of one kind, by one of which every chart of a repository must be signed. */
typedef struct sl_signing_keys {
    const char *data;   /* in base64, since a keyring is not text; NULL if none are asked for */
    const char *origin; /* for people: "cosignPublicKey of Secret charts" */
} sl_signing_keys;

/* The helper that is no program: Sluice logs in to ECR with its own AWS identity. */
#define SL_ECR_HELPER "<ecr>"

/* One chart, or one Git repository. */
typedef struct sl_repository {
    sl_repository_type type;
    const char *url;   /* without a password; in a registry, always oci://HOST/PATH/CHART */
    const char *chart; /* in a Helm repository */
    sl_credentials credentials;
    sl_signing_keys cosign_keys, helm_keyring;
    const char *ca, *client_cert, *client_key, *known_hosts, *proxy, *no_proxy;
    int64_t depth;         /* how many commits Git fetches; 0 for all */
    bool force_basic_auth; /* Git sends the password before it is asked for */
    bool insecure;         /* the server's certificate or host key is not checked */
    bool insecure_api;     /* nor is the certificate of its host's API for pull requests */
    bool plain_http;       /* the registry has no TLS */
} sl_repository;

/* Jobs take JSON. */
json_t *sl_repository_json(sl_arena *arena, const sl_repository *repository);
/* Reads the member `repository` of a job's input, and borrows from it. */
sl_repository *sl_repository_in(sl_arena *arena, const json_t *input) SL_NONNULL;

/* The repository for a source's repoURL and `chart` (NULL if it has none), with the credentials
 * that the project may use. It is a chart if there is a `chart` or the URL begins with oci://, and
 * otherwise Git. *ret lives in the pass's arena. Fails if the URL or its Secret is unusable, or the
 * project's sourceRepos do not allow it. */
int sl_repository_find(sl_pass *pass, const char *url, const char *chart, const sl_project *project,
                       sl_repository **ret, sl_error *err);

/* The same without a pass or a project's rules, as for a job that learns its URLs from a chart's
 * dependencies. A NULL keyring opens public repositories only. */
int sl_repository_open(sl_arena *arena, const json_t *keyring, const char *url, const char *chart,
                       sl_repository **ret, sl_error *err);

/* For people: its URL, and in a Helm repository the chart's name after that. */
const char *sl_repository_name(sl_arena *arena, const sl_repository *repository);

/* A job whose input is {repository}, with its host and topic filled in. Add to .input at will. */
sl_job sl_repository_job(sl_arena *arena, const char *name, const sl_repository *repository);

/* The sl_job.topic of the repository at this path on any host: "acme/charts/web", "acme/ops.git".
 * Hosts go by several names, and a needless look does no harm. */
const char *sl_repository_topic(sl_arena *arena, const char *path);
