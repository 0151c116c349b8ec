/* What the monitor of a named sandbox does for its clients. */
#ifndef CH_CORE_REQUESTS_H
#define CH_CORE_REQUESTS_H

#include "connection.h"
#include "sandbox.h"

struct named_sandbox {
    const char *name;
    ch_sandbox *sandbox;
    cJSON *record;
    ch_strvec shape; /* the facts from shape_describe(), for joining clients to compare */
    ch_strvec ports; /* the open ports, each from shape_port() */
    struct list jobs;
    struct job *latest_detached; /* while it runs */
    bool stopping;
};

/* A monitor serves one sandbox. */
extern struct named_sandbox named;

connection_server requests_serve;
/* Whether no command runs, and none has left a process behind. */
bool requests_is_idle(void);

#endif
