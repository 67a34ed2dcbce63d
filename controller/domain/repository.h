/* repository.h: where a source lives, and how to get in.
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

#include "domain/keyring.h"
#include "domain/project.h"

/* The repository for a source's repoURL and `chart` (NULL if it has none), with the credentials
 * that the project may use. It is a chart if there is a `chart` or the URL begins with oci://, and
 * otherwise Git. *ret lives in the pass's arena. Fails if the URL or its Secret is unusable, or the
 * project's sourceRepos do not allow it. */
int sl_repository_find(sl_pass *pass, const char *url, const char *chart, const sl_project *project,
                       json_t **ret, sl_error *err);

/* The same without a pass or a project's rules, as for a job that learns its URLs from a chart's
 * dependencies. A NULL keyring opens public repositories only. */
int sl_repository_open(sl_arena *arena, const json_t *keyring, const char *url, const char *chart,
                       json_t **ret, sl_error *err);

/* For people: its URL, and in a Helm repository the chart's name after that. */
const char *sl_repository_name(sl_arena *arena, const json_t *repository);

/* A job whose input is {repository}, with its host and topic filled in. Add to .input at will. */
sl_job sl_repository_job(sl_arena *arena, const char *name, json_t *repository);

/* The sl_job.topic of the repository at this path on any host: "acme/charts/web", "acme/ops.git".
 * Hosts go by several names, and a needless look does no harm. */
const char *sl_repository_topic(sl_arena *arena, const char *path);
