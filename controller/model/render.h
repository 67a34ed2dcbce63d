/* render.h: the job that turns an Application's sources into manifests.
 *
 *     {name, namespace, project,   the Application's name and its destination's namespace
 *      kubeVersion, apiVersions,   what the destination serves; the latter joined by commas
 *      keyring, sourceRepos,       for the dependencies of a chart in Git; without the latter,
 *                                  they may come from anywhere
 *      sources: [{spec,            as written, and checked by plan/source/tool.h
 *                 repository,      from model/repository.h
 *                 revision, digest}]}
 *
 * It gives an array of objects that have an apiVersion and a kind, in the order of the sources.
 */
#pragma once

#define SL_JOB_RENDER "render"

/* An Application's status lists each one twice, and must fit in etcd. */
#define SL_MAX_MANIFESTS 2000
