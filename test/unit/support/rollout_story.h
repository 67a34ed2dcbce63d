/* rollout_story.h: the story of one Rollout, "web", told as a list of things that happen and things
 * that must then be so. It begins Healthy, with 4 pods of the image "1". After each happening the
 * planner runs until it has nothing more to write. Beside it are the AnalysisTemplate "errors" and
 * the Deployment "other". */
#pragma once

typedef struct beat {
    enum {
        END,
        SPEC,    /* is merged into the spec */
        STATUS,  /* is merged into the status, as by kubectl argo rollouts */
        BOTH,    /* is merged into the Rollout */
        IMAGE,   /* pods of the image "bad" never become available */
        BACK_TO, /* the same, with the mark of a rollback */
        ORDER,
        WAIT,
        ANSWER,  /* `text` is a method; `more` its response, or "!" and an error */
        VERDICT, /* of the AnalysisRun that the status names under `text` */
        DOWN,    /* the controller stops until FORGET */
        FORGET,  /* the controller restarts */
        REFUSE,  /* as IMAGE, but AnalysisRuns are refused at first, which must hold the canary */
        DELETE,  /* the ReplicaSet of this image */
        OUTAGE,  /* AnalysisTemplates cannot be watched, for this reason; NULL ends it */
        COST,    /* so many writes, events included, since the last COST; NULL for any number */
        HAS,     /* the status has this */
        SAYS,    /* the message contains this */
        PODS,    /* "image=count ..." of the ReplicaSets that have any, by image */
        CALLS, /* a call of method `text` is in flight with `more` in its request; or none at all */
        SHOWS, /* the Rollout that the call of method `text` carries has `more` */
        RUNS,  /* the AnalysisRuns, by name, have this */
    } what;
    const char *text, *more;
} beat;

typedef struct story {
    const char *name, *steps;
    beat beats[24];
} story;

/* A cmocka test, whose state is a story. */
void check_story(void **state);
