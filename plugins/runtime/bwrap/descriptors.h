/*
 * A sandbox starts as a chain: the plugin runs the supervisor, which runs bwrap, which runs
 * bwrap-enter inside, which becomes the guest. These descriptors go down that chain.
 */
#ifndef CH_BWRAP_DESCRIPTORS_H
#define CH_BWRAP_DESCRIPTORS_H

#include "common/sandbox/supervisor.h"

/* Where bwrap-enter is in the sandbox. */
#define ENTER_PATH "/.enter"

enum {
    FD_FILTER = FD_FIRST_OWN,
    FD_HOSTS,
    FD_RESOLVER,
    FD_NAME_SERVICES,
};

#endif
