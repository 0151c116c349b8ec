/* An agent as data. docs/agents.md describes the file. */
#ifndef CH_COMMON_PROFILE_H
#define CH_COMMON_PROFILE_H

#include "common/store/store.h"

/* These three are sections that have a name. Each starts with the same two members. */
typedef struct agent_secret {
    struct agent_secret *next;
    const char *name;
    const char *header;
    ch_strvec hosts;
    ch_strvec from; /* other variables of the host's that may hold it */
} agent_secret;

typedef struct agent_provider {
    struct agent_provider *next;
    const char *name; /* of the variable that switches to it */
    ch_strvec pass, allow;
    const char *secret, *header;
    ch_strvec hosts;
    ch_strvec own;         /* variables by which the user passes in a credential themselves */
    const char *otherwise; /* for the banner, when it has no credential */
} agent_provider;

typedef struct agent_file {
    struct agent_file *next;
    const char *name;
    const char *path; /* absolute, or in the state if it starts with ~/ */
    ch_strvec text;
} agent_file;

/* The words that ask an agent for something, in the order of its command line. */
typedef struct agent_forms {
    ch_strvec one_shot, refuse, resume_last, resume, interactive, model, ask, key, yolo, add_dir,
        help, prompt;
    ch_strvec login; /* a subcommand, and the words to add to it */
    /* The user's own arguments that take the place of those words, and of `ask`. */
    ch_strvec login_choices, ask_choices;
    ch_strvec interactive_subcommands; /* these get `ask` and `key` too */
} agent_forms;

/* Paths are relative to the home. The strings last until the program ends. */
typedef struct agent_profile {
    const char *name;
    const char *help;
    const char *note; /* for the banner, outside YOLO mode */
    ch_strvec aliases, invocations, subcommands;
    ch_strvec plain_flags, value_flags, optional_flags, variadic_flags;
    ch_strvec yolo_flags, yolo_variables;

    store_package package;
    ch_strvec needs;
    ch_strvec downloads; /* pairs of a program that it would download, and its package */
    agent_forms forms;

    ch_strvec state;
    const char *shared_state; /* stands in for the first folder of the state that projects share */
    ch_strvec sign_in;        /* a file, then words of which it holds one once signed in */
    ch_strvec other_sign_in;  /* the same, for a second file */

    ch_strvec set, pass;
    const char *endpoint; /* the variable that moves the model's API */
    ch_strvec allow, require, allow_sign_in, deny, expected;
    agent_secret *secrets;
    agent_provider *providers;
    agent_file *files;

    ch_strvec import;
    const char *mcp_file, *mcp_host_file, *mcp_member, *mcp_reference;
    const char *settings_file;
    ch_strvec kept_settings;
} agent_profile;

/* Free the profile after a failure too. */
int agent_profile_read(const ch_host *host, const char *name, const char *path,
                       agent_profile *profile, ch_error *err);
void agent_profile_free(agent_profile *profile);

/* A line of a profile's rules, taken apart: [METHOD...] HOST PATH... Start it as {0}. */
typedef struct agent_rule {
    ch_strvec words;
    size_t host; /* its index */
} agent_rule;

/* Free `words` after a failure too. */
int agent_rule_parse(const char *line, agent_rule *rule, ch_error *err);

#endif
