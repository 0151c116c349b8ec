/* A profile is the INI file that describes an agent. docs/agents.md explains each key. */
#ifndef CH_COMMON_PROFILE_H
#define CH_COMMON_PROFILE_H

#include "common/store/store.h"

/* The next three structs hold the sections [secret NAME], [provider NAME] and [file NAME]. Each
 * must start with `next` and `name`, since profile.c treats them alike. */
typedef struct agent_secret {
    struct agent_secret *next;
    const char *name;
    const char *header;
    ch_strvec hosts;
    ch_strvec from; /* other variables on the host that may hold the value */
} agent_secret;

typedef struct agent_provider {
    struct agent_provider *next;
    const char *name; /* the variable that switches the agent to this provider */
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

/* The [forms] section: the arguments with which this agent expresses each request, such as `--model
 * {}`. They are listed in the order in which they go on its command line. */
typedef struct agent_forms {
    ch_strvec one_shot, refuse, resume_last, resume, interactive, model, ask, key, yolo, add_dir,
        help, prompt;
    ch_strvec login; /* a subcommand, and the words to add to it */
    /* If the user passes one of `login_choices`, the words of `login` are not added. If they pass
     * one of `ask_choices`, `ask` and `refuse` are not. */
    ch_strvec login_choices, ask_choices;
    ch_strvec interactive_subcommands; /* subcommands that also get `ask`, `key` and `yolo` */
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
    ch_strvec needs;     /* programs that the sandbox must have, such as node */
    ch_strvec downloads; /* pairs of a program that it would download, and its package */
    agent_forms forms;

    ch_strvec state;          /* the folders that are kept between runs */
    const char *shared_state; /* where the host keeps the first folder if agent.state is "shared" */
    /* a file, then keys; the user is signed in if the file has one of them */
    ch_strvec sign_in;
    ch_strvec other_sign_in; /* the same, for a second file */

    ch_strvec set, pass;
    const char *endpoint; /* the variable that holds another URL for the model API */
    ch_strvec allow, require, allow_sign_in, deny, expected;
    agent_secret *secrets;
    agent_provider *providers;
    agent_file *files;

    ch_strvec import;
    const char *mcp_file, *mcp_host_file, *mcp_member, *mcp_reference;
    const char *settings_file;
    ch_strvec kept_settings; /* the members of that file to import, such as permissions.deny */
} agent_profile;

/* The caller must free the profile even if this fails. */
int agent_profile_read(const ch_host *host, const char *name, const char *path,
                       agent_profile *profile, ch_error *err);
void agent_profile_free(agent_profile *profile);

/* A line of a profile's rules, taken apart: [METHOD...] HOST PATH... Start it as {0}. */
typedef struct agent_rule {
    ch_strvec words;
    size_t host; /* the index of HOST in `words` */
} agent_rule;

/* The caller must free `rule->words` even if this fails. */
int agent_rule_parse(const char *line, agent_rule *rule, ch_error *err);

#endif
