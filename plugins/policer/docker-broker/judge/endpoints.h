/* The part of the Engine API that the broker understands, and the verdict on a request. */
#ifndef CH_BROKER_ENDPOINTS_H
#define CH_BROKER_ENDPOINTS_H

#include "fields.h"
#include "owner.h"

/* What the program does for an endpoint, beyond relaying it. */
enum {
    ENDPOINT_EVENTS = 1 << 0,  /* allowed by default only with Compose's project filter */
    ENDPOINT_UPLOADS = 1 << 1, /* the request's body streams */
    ENDPOINT_HIJACKS = 1 << 2, /* the connection is taken over */
    ENDPOINT_CREATES = 1 << 3, /* it leaves something to remove */
    ENDPOINT_STARTS = 1 << 4,  /* the container's ports need gates */
    ENDPOINT_STOPS = 1 << 5,   /* some gates may no longer be needed */
    /* The container may be removed, so the idle sandbox in its network must end first. */
    ENDPOINT_REMOVES = 1 << 6,
    ENDPOINT_BUILDS = 1 << 7, /* the body is a build context */
    /* It affects nothing of the sandbox's, so the broker answers {} itself. */
    ENDPOINT_NOTHING = 1 << 8,
    ENDPOINT_UNJUDGED = 1 << 9, /* the user allowed it, and it is not in the table */
};

/* What the engine's response holds, if the broker must rewrite it; see serve/answers.c. */
enum answer {
    ANSWER_AS_IT_IS,
    ANSWER_CONTAINER,
    ANSWER_CONTAINERS,
    ANSWER_IMAGES,
    ANSWER_NETWORK,
    ANSWER_NETWORKS,
    ANSWER_VOLUMES,
};

struct endpoint {
    const char *methods; /* separated by spaces */
    const char *path;
    /* If set, the * in `path` must name an object of this kind that the sandbox created. */
    const struct kind *subject;
    const char *query; /* see target_keep(); other parameters are dropped */
    int (*judge)(struct review *review);
    unsigned flags;
    const struct field *body; /* without these or ENDPOINT_UPLOADS, a body is dropped */
    enum answer answer;
};

/* Finds the endpoint, for a review that has only its session, method and facts. */
int review_open(struct review *review, const char *target);
/* Checks the request, after review_open(). On success the review's target and body are what the
 * engine may be sent. */
int review_judge(struct review *review, const char *body, size_t length);

/* The endpoints' own judges. */
int judge_container_create(struct review *review);
int judge_container_start(struct review *review);
int judge_container_update(struct review *review);
int judge_container_remove(struct review *review);
int judge_container_name(struct review *review);
int judge_archive(struct review *review);
int judge_exec_create(struct review *review);
int judge_exec(struct review *review);
int judge_network_create(struct review *review);
int judge_network_connect(struct review *review);
int judge_volume_create(struct review *review);
int judge_volume_remove(struct review *review);
int judge_image_read(struct review *review);
int judge_image_save(struct review *review);
int judge_image_remove(struct review *review);
int judge_image_tag(struct review *review);
int judge_pull(struct review *review);
int judge_build(struct review *review);

/* Steps of judge_container_create(). `host` is the request's "HostConfig", and `image` is what the
 * engine knows of the image. */
int judge_networking(struct review *review, cJSON *host);
int judge_ports(struct review *review, cJSON *host, const cJSON *image);
int judge_mounts(struct review *review, cJSON *host, const cJSON *image);
/* Replaces NAME by the container's ID in a "container:NAME" member. Gives 1 if it was one. */
int judge_shared_namespace(struct review *review, cJSON *host, const char *key);

#endif
