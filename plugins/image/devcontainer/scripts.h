/* The life-cycle commands, as a shell script that runs in the sandbox before its command. */
#ifndef CH_DEVCONTAINER_SCRIPTS_H
#define CH_DEVCONTAINER_SCRIPTS_H

#include "config.h"

/* The keys of the commands that run in the sandbox, in their order. */
extern const char *const script_keys[];

/* Adds the text as one single-quoted shell word. */
void script_quote(ch_strbuf *script, const char *text);
/* The words that go before the sandbox's command, or NULL if there is no script. */
const char *const *script_entry_point(const struct config *config);
int script_write(const ch_host *host, const ch_plan *plan, const struct config *config,
                 ch_error *err);

#endif
