/* The code that agent plugins share, which is driven by an agent's profile (profile.h). Each such
 * plugin's host->state must start with an agent_context.
 *
 * "The state" below means the agent's own folders, such as ~/.claude, which are kept between runs.
 * "The store" is the cache of agents' programs (common/store/store.h). */
#ifndef CH_COMMON_AGENT_H
#define CH_COMMON_AGENT_H

#include "common/agent/profile.h"
#include "util/strbuf.h"
#include "util/url_parts.h"

typedef struct agent_context {
    agent_profile *profiles;
    size_t count;
    const char *refresh_option; /* a hidden option of the plugin's that runs agent_refresh() */
    /* a folder of the image whose JSON files are read into `facts`, or NULL */
    const char *fragments;
    platform_facts facts;  /* what this run's sandbox can run; set by agent_supply() */
    store_version version; /* the version in the store that this run uses */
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

int agent_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
void agent_release(const ch_host *host);

/* ---- command.c */

/* The agent's subcommand that the user asked for, or NULL. */
const char *agent_subcommand(const ch_host *host);

int agent_add_command(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- briefing.c and files.c */

/* Returns the briefing: text that describes the sandbox's limits to the model. It is empty if
 * agent.briefing is off. */
char *agent_briefing(const ch_host *host, const ch_plan *plan);
/* These handle the profile's [file] sections: the first adds their mounts, the second writes
 * them. */
int agent_add_files(const ch_host *host, ch_plan *plan, ch_error *err);
int agent_write_files(const ch_host *host, const ch_plan *plan, ch_error *err);

/* ---- providers.c */

bool agent_provider_is_on(const agent_provider *provider);
int agent_add_providers(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- service.c: variables, credentials and hosts */

int agent_add_service(const ch_host *host, ch_plan *plan, ch_error *err);
/* Copies each of the named variables into the sandbox, if it is set on the host. */
int agent_pass_variables(const ch_host *host, ch_plan *plan, const char *const *names,
                         ch_error *err);
/* Whether the host has a variable for one of the profile's [secret] sections. */
bool agent_has_key(const agent_profile *profile);

typedef enum agent_verdict {
    AGENT_ALLOW,
    AGENT_REQUIRE, /* allows, even where the user has a rule for the same host */
    AGENT_DENY,
    AGENT_EXPECT, /* neither allows nor denies, but a block of this request is not reported */
} agent_verdict;

/* `line` is [METHOD...] HOST PATH... */
int agent_add_rule(const ch_host *host, ch_plan *plan, const char *line, agent_verdict verdict,
                   ch_error *err);

/* Parses the URL in the profile's `endpoint` variable, such as ANTHROPIC_BASE_URL. If the variable
 * is not set, `endpoint->host` is NULL. */
int agent_endpoint_of(const ch_host *host, ch_url_parts *endpoint, ch_error *err);
/* Adds a credential for the endpoint, unless its value is NULL. */
int agent_add_endpoint_secret(const ch_host *host, ch_plan *plan, const ch_url_parts *endpoint,
                              const char *name, const char *value, const char *header,
                              ch_error *err);

/* ---- state.c */

int agent_add_state(const ch_host *host, ch_plan *plan, ch_error *err);
/* These two take a path relative to the sandbox's home, and follow no symlink. A path that is in
 * neither the agent's state nor the run's own home counts as missing, and cannot be written.
 * Reading returns 1, or 0 if the file is missing, or -1. */
int agent_read_state(const ch_host *host, const ch_plan *plan, const char *path, ch_strbuf *text,
                     ch_error *err);
int agent_write_state(const ch_host *host, const ch_plan *plan, const char *path,
                      const ch_strbuf *content, mode_t mode, ch_error *err);
/* Whether the state holds a credential from a sign-in inside the sandbox. `plan` is NULL for a
 * command that builds no plan. */
bool agent_is_signed_in(const ch_host *host, const ch_plan *plan);
/* Notes such a credential in the banner. If the runtime copies files to another machine, it also
 * hides the file that holds the credential, so that it is not sent. */
int agent_note_sign_in(const ch_host *host, ch_plan *plan, ch_error *err);

/* ---- compiled.c: what Node.js compiled from the files in `unpacked` */

int agent_add_compiled_code(const ch_host *host, ch_plan *plan, const char *unpacked,
                            ch_error *err);

/* ---- supply.c: the agent's program */

/* Adds a pending mount for the agent's program, which agent_supply() replaces later. */
int agent_add_program(const ch_host *host, ch_plan *plan, ch_error *err);
/* Mounts the agent's program and puts it on the PATH, in the run's plan or in a side plan. */
int agent_supply(const ch_host *host, ch_plan *plan, ch_error *err);
/* Finds the sandbox's platform and which of the profile's programs it has, for context->facts. */
int agent_probe(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                ch_error *err);
/* After agent_probe(): fails unless the agent's npm package has a build for that platform, and the
 * sandbox has the programs that the agent needs. */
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
