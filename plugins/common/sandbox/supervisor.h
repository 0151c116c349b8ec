/* The descriptors of the program sandbox-supervisor, and of the program that it runs. */
#ifndef CH_SANDBOX_SUPERVISOR_H
#define CH_SANDBOX_SUPERVISOR_H

#define SUPERVISOR_PROGRAM "sandbox-supervisor"

enum {
    /* The supervisor gets the log here. Its program gets the log as its standard error, and the
     * sandbox's standard error here, so that the two never mix. */
    FD_ASIDE = 3,
    /* These are passed on untouched, for the runtime's own use. All must be open. */
    FD_FIRST_OWN,
    FD_LAST_OWN = FD_FIRST_OWN + 3,
    /* Only the program gets this. The sandbox's first process sends a byte when the namespaces are
     * ready, and gets one when it may go on. */
    FD_CONTROL,
};

#endif
