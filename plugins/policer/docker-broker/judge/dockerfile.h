/* A Dockerfile, judged and written afresh so that no builder can read it in another way. */
#ifndef CH_BROKER_DOCKERFILE_H
#define CH_BROKER_DOCKERFILE_H

#include "review.h"

enum {
    DOCKERFILE_LIMIT = 1 << 20
};

/* Writes one instruction a line, with each image named outright and each stage labelled. */
int judge_dockerfile(struct review *review, const char *text, ch_strbuf *out);

#endif
