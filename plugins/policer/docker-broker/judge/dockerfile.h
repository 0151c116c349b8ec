/* Checks a Dockerfile, and rewrites it in a simple form that no builder can read differently. */
#ifndef CH_BROKER_DOCKERFILE_H
#define CH_BROKER_DOCKERFILE_H

#include "review.h"

enum {
    DOCKERFILE_LIMIT = 1 << 20
};

/* Writes one instruction a line, with variables in image names expanded, and with our label on each
 * stage. */
int judge_dockerfile(struct review *review, const char *text, ch_strbuf *out);

#endif
