/* Sorting the command line's words into ours, the agent's, and the prompt. */
#ifndef CH_CORE_ARGS_H
#define CH_CORE_ARGS_H

#include "loader/tables.h"

struct given_option {
    const struct declared_option *declared;
    const char *argument; /* NULL if there is none */
};

struct args {
    struct list options;     /* of struct given_option, in order */
    struct list for_agent;   /* words, untouched */
    struct list bare;        /* words that belong to no flag */
    const char *const *exec; /* what follows --exec, or NULL */
};

/* The agent's tables tell which of its flags take values. It may be NULL. After a failure, `args`
 * holds all that came before the fault. */
int args_parse(const char *const *words, const ch_agent *agent, struct args *args, ch_error *err);
/* Whether the agent has a flag of the same name as an option that is new since 1.0. It then keeps
 * that flag, and ours is reached with "--bundled-". */
bool args_agent_keeps(const ch_agent *agent, const struct declared_option *declared);

#endif
