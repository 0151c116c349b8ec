/* The parts of the Copilot plugin that its profile, github-copilot.ini, cannot express: using a
 * GitHub account, or the user's own model provider. */
#ifndef CH_COPILOT_H
#define CH_COPILOT_H

#include "common/agent/agent.h"
#include "util/spawn.h"

#define COPILOT_NAME "github-copilot"
#define COPILOT_TOKEN_ROLE "github-token"
#define COPILOT_PROVIDER_URL "COPILOT_PROVIDER_BASE_URL"

/* ---- github.c */

/* The host names of one GitHub: github.com, a ghe.com tenant or an Enterprise Server. */
typedef struct github {
    const char *web; /* the web site, such as github.com */
    const char *api; /* the REST API */
    /* the REST API's path prefix: "/api/v3" on an Enterprise Server, else "" */
    const char *api_path;
    const char *models; /* a tenant's model API; NULL means the public githubcopilot.com hosts */
} github;

typedef struct web_reply {
    int status;
    const char *scopes; /* the X-OAuth-Scopes header; NULL if it is missing or empty */
    const char *body;
} web_reply;

/* Fills `site` from COPILOT_GH_HOST or GH_HOST. The default is github.com. */
int github_choose(const ch_host *host, github *site, ch_error *err);
/* Sends a GET with the headers, through the host's proxy. Fails only if there is no reply. */
int web_get(const ch_host *host, const char *url, const char *const *headers, web_reply *reply,
            ch_error *err);
int github_get(const ch_host *host, const github *site, const char *path, const char *token,
               web_reply *reply, ch_error *err);

/* ---- token.c */

/* The state of the search for the user's GitHub token. Initialise it with {0}. */
typedef struct token_search {
    const char *token;   /* NULL until one is found */
    const char *source;  /* a variable's name, or "gh" */
    const char *classic; /* a variable that was passed over, since it holds a classic token */
    ch_job gh;           /* `gh auth token`, running in the background */
} token_search;

/* Takes the token from the first environment variable that holds a usable one. */
void token_from_environment(token_search *search);
/* Calls token_from_environment(), and if that finds nothing, starts `gh auth token`. */
int token_start(const github *site, token_search *search, ch_error *err);
/* Waits for gh, if it was started. If there is still no token, fails and says how to sign in. */
int token_finish(const ch_host *host, const github *site, token_search *search, ch_error *err);
/* Chooses the site and finds the token in one call, for commands such as --doctor. */
int token_find(const ch_host *host, github *site, token_search *search, ch_error *err);

/* ---- scopes.c */

/* Fails if GitHub refuses the token, or if it has broad scopes that the user has not accepted.
 * `for_copilot` is false if only git and gh will use the token. */
int scopes_check(const ch_host *host, const github *site, const token_search *found,
                 bool for_copilot, ch_error *err);
void scopes_doctor(const ch_host *host, const github *site, const token_search *found);

/* ---- rules.c */

/* Adds Copilot's network rules. `signing_in` also allows GitHub's device-code sign-in. */
int rules_add(const ch_host *host, ch_plan *plan, const github *site, bool signing_in,
              ch_error *err);
/* Adds the token to the plan as secrets. If `token` is NULL, they are marked CH_ENTRY_PENDING, and
 * the `prepare` step fills them in. */
int rules_add_secrets(const ch_host *host, ch_plan *plan, const github *site, const char *token,
                      ch_error *err);

/* ---- models.c */

/* The header that carries COPILOT_PROVIDER_API_KEY. */
const char *provider_key_header(void);
int models_list(const ch_host *host, const ch_agent *agent, ch_error *err);

/* ---- languages.c */

#define LANGUAGES_FOLDER "/etc/copilot/lsp-config.d"

/* Merges `fragments`, the texts of the JSON files in the image's LANGUAGES_FOLDER, into Copilot's
 * lsp-config.json. It leaves that file alone if the user wrote or changed it. */
void languages_merge(const ch_host *host, const ch_plan *plan, const ch_strvec *fragments);

#endif
