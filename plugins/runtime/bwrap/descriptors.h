/*
 * A sandbox starts as a chain: the plugin runs bwrap-supervisor, which runs bwrap, which runs
 * bwrap-enter inside, which becomes the guest. These descriptors go down that chain.
 */
#ifndef CH_BWRAP_DESCRIPTORS_H
#define CH_BWRAP_DESCRIPTORS_H

/* Where bwrap-enter is in the sandbox. */
#define ENTER_PATH "/.enter"

enum {
    /* The supervisor gets the log here. bwrap gets the log as its standard error, and the
     * sandbox's standard error here, so that the two never mix. */
    FD_ASIDE = 3,
    FD_FILTER,
    FD_HOSTS,
    FD_RESOLVER,
    FD_NAME_SERVICES,
    /* From the supervisor on: bwrap-enter sends a byte, and gets one when it may go on. */
    FD_CONTROL,
};

#endif
