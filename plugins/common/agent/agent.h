/* What every agent plugin does with a profile. A plugin's state starts with an agent_context. */
#ifndef CH_COMMON_AGENT_H
#define CH_COMMON_AGENT_H

#include "common/agent/profile.h"
#include "util/strbuf.h"
#include "util/url_parts.h"

typedef struct agent_context {
    agent_profile *profiles;
    size_t count;
    const char *refresh_option; /* a hidden option of the plugin's that runs agent_refresh() */
    const char *fragments;      /* a folder whose JSON files `facts` is to hold, or NULL */
    platform_facts facts;       /* of this run's sandbox, after agent_supply() */
    store_version version;      /* the one that this run uses */
} agent_context;

/* ---- agent.c: tables and steps */

extern const char *const agent_sources[];

/* Each agent plugin declares these, as either may be left out of a build. */
#define AGENT_SETTINGS                                                                             \
    CH_SETTING(.name = "agent.source", .type = CH_CHOICE, .choices = agent_sources,                \
               .fallback = "auto", .grant = "take the agent's program from",                       \
               .help = "where the agent comes from: the store, the image or host (system), or "    \
                       "the first that has it"),                                                   \
        CH_SETTING(.name = "agent.briefing", .type = CH_BOOLEAN, .fallback = "true",               \
                   .help = "tell the agent what is mounted, hidden and blocked"),                  \
        CH_SETTING(.name = "agent.updates", .type = CH_BOOLEAN, .fallback = "true",                \
                   .flags = CH_SETTING_NOT_LOCAL,                                                  \
                   .help = "look for a newer version of the agent daily, in the background")

#define AGENT_OPTIONS(refresh_option)                                                              \
    CH_OPTION(.name = (refresh_option), .flags = CH_OPTION_HIDDEN, .argument = "NAME",             \
              .action = CH_ACTION_RUN, .run = agent_refresh,                                       \
              .help = "fetch the newest version of an agent that is in the store")

/* Reads a profile, and declares its agent. */
int agent_declare(const ch_host *host, const char *name, const char *path, ch_error *err);
/* NULL if the plugin has no profile of that name. */
const agent_profile *agent_find(const ch_host *host, const char *name);
const agent_profile *agent_chosen(const ch_host *host);
/* The image that the plan will run in, or NULL. */
const ch_image *agent_image(const ch_host *host, const ch_plan *plan);

int agent_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
void agent_release(const ch_host *host);

/* ---- command.c */

/* The agent's subcommand that the user asked for, or NULL. */
const char *agent_subcommand(const ch_host *host);

int agent_add_command(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- briefing.c and files.c */

/* Tells the agent where it is. The text is empty if the user has switched it off. */
char *agent_briefing(const ch_host *host, const ch_plan *plan);
int agent_add_files(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_write_files(const ch_host *host, const ch_plan *plan, ch_error *err);

/* ---- providers.c */

bool agent_provider_is_on(const agent_provider *provider);
int agent_add_providers(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- service.c: variables, credentials and hosts */

int agent_add_service(const ch_host *host, ch_plan *plan, ch_error *err);
/* Passes in those of the variables that the host has. */
int agent_pass_variables(const ch_host *host, ch_plan *plan, const char *const *names,
                         ch_error *err);
/* Whether the host has a variable for one of the profile's [secret] sections. */
bool agent_has_key(const agent_profile *profile);

typedef enum agent_verdict {
    AGENT_ALLOW,
    AGENT_REQUIRE, /* allows, even where the user has a rule for the same host */
    AGENT_DENY,
    AGENT_EXPECT, /* decides nothing: if it is blocked, that is not worth telling the user */
} agent_verdict;

/* `line` is [METHOD...] HOST PATH... */
int agent_add_rule(const ch_host *host, ch_plan *plan, const char *line, agent_verdict verdict,
                   ch_error *err);

/* The server that the chosen profile's variable names. Its host is NULL if the user named none. */
int agent_endpoint_of(const ch_host *host, ch_url_parts *endpoint, ch_error *err);
/* Adds a credential for the endpoint, unless its value is NULL. */
int agent_add_endpoint_secret(const ch_host *host, ch_plan *plan, const ch_url_parts *endpoint,
                              const char *name, const char *value, const char *header,
                              ch_error *err);

/* ---- state.c */

int agent_add_state(const ch_host *host, ch_plan *plan, ch_error *err);
/* These two take a path below the sandbox's home, and follow no link. One that is in neither the
 * agent's state nor the run's own home counts as missing, and cannot be written. */
int agent_read_state(const ch_host *host, const ch_plan *plan, const char *path, ch_strbuf *text,
                     ch_error *err);
int agent_write_state(const ch_host *host, const ch_plan *plan, const char *path,
                      const ch_strbuf *content, mode_t mode, ch_error *err);
/* Whether the user has signed in from inside. Outside a run, `plan` is NULL. */
bool agent_is_signed_in(const ch_host *host, const ch_plan *plan);
/* Says so in the banner. */
int agent_note_sign_in(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- compiled.c: what Node.js compiled from the files in `unpacked` */

int agent_add_compiled_code(const ch_host *host, ch_plan *plan, const char *unpacked,
                            ch_error *err);

/* ---- supply.c: the agent's program */

int agent_add_program(const ch_host *host, ch_plan *plan, ch_error *err);
/* Mounts the program and puts it on the PATH. It also serves a side plan. */
int agent_supply(const ch_host *host, ch_plan *plan, ch_error *err);
/* Fills the context's facts. */
int agent_probe(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                ch_error *err);
/* Fails unless the store can hold a build for those facts. */
int agent_check_fit(const ch_host *host, const agent_profile *profile, const ch_image *image,
                    ch_error *err);

/* ---- maintain.c: commands */

int agent_install(const ch_host *host, const ch_agent *agent, const char *version, ch_error *err);
int agent_refresh(const ch_host *host, const ch_option *option, const char *name, ch_error *err);
int agent_update(const ch_host *host, ch_error *err);
int agent_uninstall(const ch_host *host, bool purge, ch_error *err);
void agent_doctor(const ch_host *host);
/* The profile of the agent that a run would use, or NULL if that is another plugin's. */
const agent_profile *agent_to_examine(const ch_host *host);
/* agent_doctor(), and whether the chosen agent has a key or is signed in. */
void agent_doctor_with_sign_in(const ch_host *host);

/* ---- import.c */

int agent_import(const ch_host *host, const ch_agent *agent, ch_error *err);

#endif
