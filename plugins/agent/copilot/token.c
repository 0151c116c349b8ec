/* Finding the user's GitHub token: in the environment, or else with gh. */
#include "agent/copilot/copilot.h"

#include "util/text.h"

#include <ctype.h>

enum {
    GH_SECONDS = 120 /* the user may have to unlock a keyring */
};

/* Copilot refuses a classic personal access token. */
static bool is_classic(const char *token)
{
    return ch_skip_prefix(token + strspn(token, " \t"), "ghp_") != NULL;
}

void token_from_environment(token_search *search)
{
    CH_EACH_STRING (
        name, CH_LIST("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GH_COPILOT_TOKEN")) {
        if (search->token || !ch_getenv(name))
            continue;
        /* With the user's own model provider, only git and gh use the token, and they accept a
         * classic one. */
        if (is_classic(getenv(name)) && !ch_getenv(COPILOT_PROVIDER_URL)) {
            search->classic = search->classic ? search->classic : name;
        } else {
            search->token = getenv(name);
            search->source = name;
        }
    }
}

int token_start(const github *site, token_search *search, ch_error *err)
{
    token_from_environment(search);
    CH_AUTO char *gh = search->token ? NULL : ch_find_program("gh");
    if (!gh)
        return 0;
    const ch_process process = {.argv = CH_LIST(gh, "auth", "token", "--hostname", site->web),
                                /* A name without a value unsets the variable. Otherwise gh would
                                 * print these tokens and not its own login. */
                                .env =
                                    CH_LIST("GH_NO_UPDATE_NOTIFIER=1", "GH_TOKEN", "GITHUB_TOKEN"),
                                .tied = true};
    return ch_job_start(&search->gh, &process, err);
}

static int trim_and_check(const ch_host *host, token_search *search, ch_error *err)
{
    CH_AUTO char *token = ch_trim(ch_copy(search->token));
    for (const char *at = token; *at; at++)
        if (!isgraph((unsigned char)*at))
            return ch_fail(err, "the token from %s holds a space or an odd character; set it again",
                           search->source);
    search->token = host->keep(host, "%s", token);
    return 0;
}

int token_finish(const ch_host *host, const github *site, token_search *search, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    ch_error why = {"it is not installed"};
    if (search->gh.pid && ch_job_finish(&search->gh, GH_SECONDS, &output, &why) == 0) {
        (void)ch_fail(&why, "it gave an empty one");
        search->token = *ch_trim(output.data) ? host->keep(host, "%s", output.data) : NULL;
        search->source = "gh";
    }
    if (search->token && is_classic(search->token) && ch_equal(search->source, "gh")) {
        (void)ch_fail(&why, "Copilot refuses the classic one that it has");
        search->token = NULL;
    }
    if (search->token)
        return trim_and_check(host, search, err);
    return ch_fail(
        err,
        "you are not signed in to %s: %s, and gh has no token (%s). "
        "Do one of these:\n"
        "  gh auth login -h %s\n"
        "  copilot_here login\n"
        "  set " COPILOT_PROVIDER_URL " and COPILOT_MODEL, to use a model of your own",
        site->web,
        search->classic
            ? host->keep(host, "%s is a classic token, which Copilot refuses", search->classic)
            : "GH_TOKEN is not set",
        why.message, site->web);
}

int token_find(const ch_host *host, github *site, token_search *search, ch_error *err)
{
    if (github_choose(host, site, err) < 0 || token_start(site, search, err) < 0)
        return -1;
    return token_finish(host, site, search, err);
}
