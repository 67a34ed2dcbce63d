/* repository.h: where a source lives, and how to get in. docs/repositories.md has the Secrets.
 *
 * A "repository" is the JSON that jobs take for one chart or one Git repository. It may hold
 * credentials, so it goes into a job's input and nowhere else. Members that are not set are absent:
 *
 *     type   "oci", "helm" or "git"
 *     url    without a password. For "oci" it is oci://HOST/PATH/CHART, in whichever way the source
 *            spelled it.
 *     chart  for "helm"
 *     username, password, bearerToken, identityToken, credentialHelper, sshPrivateKey, knownHosts,
 *     ca, tlsClientCertData, tlsClientCertKey, proxy: text
 *     insecure, insecureOCIForceHttp: true
 */
#pragma once

#include "base/error.h"
#include "model/pass.h"

/* The Secrets that are labelled as `repository` or `repo-creds`. */
extern const sl_kind sl_kind_repository_secret;

/* The repository for a source's repoURL and `chart` (NULL if it has none), with the credentials
 * that `project` may use. It is a chart if there is a `chart` or the URL begins with oci://, and
 * otherwise Git. *ret lives in the pass's arena. Fails if the URL or its Secret is unusable. */
int sl_repository_find(sl_pass *pass, const char *url, const char *chart, const char *project,
                       json_t **ret, sl_error *err);

/* The same in two halves, for a job that learns its URLs as it goes, as from a chart's
 * dependencies: the planner puts the keyring, which is all that `project` may use, in the input. A
 * NULL keyring opens public repositories only. */
json_t *sl_keyring(sl_pass *pass, const char *project);
int sl_repository_open(sl_arena *arena, const json_t *keyring, const char *url, const char *chart,
                       json_t **ret, sl_error *err);

/* Replaces the repository's user and password with those for its host in a Docker config.json. */
int sl_repository_use_docker_config(json_t *repository, const char *text, sl_error *err);
/* The same from "user:password". False if that is NULL or has no colon. */
bool sl_repository_use_login(json_t *repository, const char *pair);
/* Replaces its credentials with those in a Secret that has a repository Secret's keys. */
int sl_repository_use_secret(json_t *repository, const json_t *secret, sl_error *err);

/* For people: its URL, and in a Helm repository the chart's name after that. */
const char *sl_repository_name(sl_arena *arena, const json_t *repository);

/* A job whose input is {repository}, with its host and topic filled in. Add to .input at will. */
sl_job sl_repository_job(sl_arena *arena, const char *name, json_t *repository);

/* The sl_job.topic of the repository at this path on any host: "acme/charts/web", "acme/ops.git".
 * Hosts go by several names, and a needless look does no harm. */
const char *sl_repository_topic(sl_arena *arena, const char *path);
