/* What the Copilot plugin adds to its profile: a GitHub account, or a provider of the user's. */
#ifndef CH_COPILOT_H
#define CH_COPILOT_H

#include "common/agent/agent.h"
#include "util/spawn.h"

#define COPILOT_NAME "github-copilot"
#define COPILOT_TOKEN_ROLE "github-token"
#define COPILOT_PROVIDER_URL "COPILOT_PROVIDER_BASE_URL"

/* ---- github.c */

/* A GitHub's hosts. */
typedef struct github {
    const char *web;      /* github.com, or a tenant's own */
    const char *api;      /* its REST API's */
    const char *api_path; /* where that API starts: "" but on an Enterprise Server */
    const char *models;   /* a tenant's model API; NULL for the public ones */
} github;

typedef struct web_reply {
    int status;
    const char *scopes; /* NULL if the server reported none */
    const char *body;
} web_reply;

/* The one that the environment names. */
int github_choose(const ch_host *host, github *site, ch_error *err);
/* Sends a GET with the headers, through the host's proxy. Fails only if there is no reply. */
int web_get(const ch_host *host, const char *url, const char *const *headers, web_reply *reply,
            ch_error *err);
int github_get(const ch_host *host, const github *site, const char *path, const char *token,
               web_reply *reply, ch_error *err);

/* ---- token.c */

/* Start it as {0}. */
typedef struct token_search {
    const char *token;   /* NULL until one is found */
    const char *source;  /* a variable's name, or "gh" */
    const char *classic; /* a variable that was passed over, since it holds a classic token */
    ch_job gh;
} token_search;

/* Looks in the environment. */
void token_from_environment(token_search *search);
/* If that gave nothing, sets gh going. */
int token_start(const github *site, token_search *search, ch_error *err);
/* Fails, and says how to sign in, if there is still no token. */
int token_finish(const ch_host *host, const github *site, token_search *search, ch_error *err);
/* Both of those, for commands. */
int token_find(const ch_host *host, github *site, token_search *search, ch_error *err);

/* ---- scopes.c */

/* Fails if the token is refused, or is too broad. */
int scopes_check(const ch_host *host, const github *site, const token_search *found,
                 bool for_copilot, ch_error *err);
void scopes_doctor(const ch_host *host, const github *site, const token_search *found);

/* ---- rules.c */

int rules_add(const ch_host *host, ch_plan *plan, const github *site, bool signing_in,
              ch_error *err);
/* With NULL for the token, they are pending. */
int rules_add_secrets(const ch_host *host, ch_plan *plan, const github *site, const char *token,
                      ch_error *err);

/* ---- models.c */

/* The header that carries COPILOT_PROVIDER_API_KEY. */
const char *provider_key_header(void);
int models_list(const ch_host *host, const ch_agent *agent, ch_error *err);

/* ---- languages.c */

#define LANGUAGES_FOLDER "/etc/copilot/lsp-config.d"

/* Merges the image's language-server fragments into the state, unless the user has their own. */
void languages_merge(const ch_host *host, const ch_plan *plan, const ch_strvec *fragments);

#endif
