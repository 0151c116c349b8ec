/* Checks that GitHub accepts a token, and that the token has no dangerous ("broad") scopes.
 *
 * The result is cached in a file that is named after the token's digest. Its first line has the
 * token's scopes, and its second the broad ones that the user agreed to. GitHub is asked again
 * after a week, since a token's scopes can be edited. */
#include "agent/copilot/copilot.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

#include <fnmatch.h>
#include <time.h>

enum {
    REMEMBER_SECONDS = 7 * 24 * 60 * 60,
    RECORD_LIMIT = 16384
};

#define AGREED "agreed="

static const char *const broad_patterns[] = {"admin:*", "manage_*", "write:public_key",
                                             "delete_repo", NULL};

static bool is_broad(const char *scope)
{
    CH_EACH_STRING (pattern, broad_patterns)
        if (fnmatch(pattern, scope, 0) == 0)
            return true;
    return false;
}

static const char *way_to_fix(const ch_host *host, const github *site, const token_search *found,
                              const char *arguments)
{
    if (ch_equal(found->source, "gh"))
        return host->keep(host, "run: gh auth %s -h %s", arguments, site->web);
    return host->keep(host, "set %s to another token, or unset it to use gh's", found->source);
}

/* Returns advice if the token lacks the scope copilot or read:packages, and otherwise NULL. Only
 * older releases of Copilot need them, so their absence is not an error. */
static const char *advise_on_scopes(const ch_host *host, const github *site,
                                    const token_search *found, const ch_strvec *scopes)
{
    const char *const *list = ch_strvec_list(scopes);
    bool copilot = ch_list_has(list, "copilot");
    bool packages = ch_list_has(list, "read:packages") || ch_list_has(list, "write:packages");
    if (!scopes->count || (copilot && packages))
        return NULL;
    const char *missing = packages  ? "copilot"
                          : copilot ? "read:packages"
                                    : "copilot, read:packages";
    bool from_gh = ch_equal(found->source, "gh");
    return host->keep(
        host,
        "the token from %s does not have the scopes %s, which only older releases of Copilot "
        "need. If Copilot refuses it, %s: gh auth refresh -h %s -s copilot,read:packages",
        found->source, missing,
        from_gh ? "run" : host->keep(host, "unset %s and run", found->source), site->web);
}

/* Returns the broad scopes that are not in `agreed`, separated by commas. */
static char *broad_scopes(const ch_strvec *scopes, const ch_strvec *agreed)
{
    CH_AUTO_STRVEC ch_strvec broad = {0};
    CH_EACH_STRING (scope, ch_strvec_list(scopes))
        if (is_broad(scope) && !ch_list_has(ch_strvec_list(agreed), scope))
            ch_strvec_push(&broad, scope);
    return ch_list_join(ch_strvec_list(&broad), ",");
}

/* Asks the user about broad scopes that are not in `agreed`. Returns 0 if there is nothing to ask,
 * 1 if the user accepts them (they are added to `agreed`), and otherwise -1. */
static int check_broad(const ch_host *host, const github *site, const token_search *found,
                       const ch_strvec *scopes, ch_strvec *agreed, ch_error *err)
{
    CH_AUTO char *broad = broad_scopes(scopes, agreed);
    if (!*broad || ch_setting_on(host, "copilot.allow_broad_scopes"))
        return 0;
    if (!host->confirm(host, "The token from %s has broad scopes: %s. Let the agent use it?",
                       found->source, broad))
        return ch_fail(err,
                       "the token from %s has broad scopes: %s. Set copilot.allow_broad_scopes = "
                       "true in config.ini to use it anyway, or %s",
                       found->source, broad,
                       way_to_fix(host, site, found, host->keep(host, "refresh -r %s", broad)));
    ch_strvec_split(agreed, broad, ",");
    return 1;
}

/* Returns 1 and fills `scopes`, or -1 if GitHub refuses the token. Returns 0, with the reason in
 * `err`, if GitHub cannot be reached or gives another status. */
static int ask_github(const ch_host *host, const github *site, const token_search *found,
                      ch_strvec *scopes, ch_error *err)
{
    web_reply reply;
    if (github_get(host, site, "/", found->token, &reply, err) < 0)
        return 0;
    if (reply.status == 401)
        return ch_fail(err, "%s refused the token from %s; %s", site->web, found->source,
                       way_to_fix(host, site, found, "login"));
    if (reply.status != 200) {
        (void)ch_fail(err, "%s answered %d", site->api, reply.status);
        return 0;
    }
    ch_strvec_split(scopes, reply.scopes, ",");
    return 1;
}

/* Reads a token's cache file. It fills `agreed` whatever the file's age, but fills `scopes` and
 * returns true only if the file is less than a week old. */
static bool read_record(const char *path, ch_strvec *scopes, ch_strvec *agreed)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    struct stat status;
    if (ch_read_file(path, RECORD_LIMIT, &text, &(ch_error){0}) <= 0 || stat(path, &status) < 0)
        return false;
    char *second = strstr(text.data, "\n" AGREED);
    if (!second)
        return false;
    *second = '\0';
    ch_strvec_split(agreed, second + strlen("\n" AGREED), ",\n");
    if (llabs((long long)(time(NULL) - status.st_mtime)) >= REMEMBER_SECONDS)
        return false;
    ch_strvec_split(scopes, text.data, ",");
    return true;
}

static int write_record(const char *path, const ch_strvec *scopes, const ch_strvec *agreed,
                        ch_error *err)
{
    CH_AUTO char *first = ch_list_join(ch_strvec_list(scopes), ",");
    CH_AUTO char *second = ch_list_join(ch_strvec_list(agreed), ",");
    CH_AUTO char *text = ch_format("%s\n" AGREED "%s\n", first, second);
    return ch_write_file(path, text, 0600, false, err);
}

static const char *record_path(const ch_host *host, const github *site, const char *token)
{
    CH_AUTO char *both = ch_format("%s %s", site->web, token);
    CH_AUTO char *digest = ch_digest(both, strlen(both));
    return host->keep(host, "%s/agents/" COPILOT_NAME "/tokens/%s", host->paths->state, digest);
}

int scopes_check(const ch_host *host, const github *site, const token_search *found,
                 bool for_copilot, ch_error *err)
{
    if (!ch_setting_on(host, "copilot.check_scopes"))
        return 0;
    const char *path = record_path(host, site, found->token);
    CH_AUTO_STRVEC ch_strvec scopes = {0};
    CH_AUTO_STRVEC ch_strvec agreed = {0};
    bool known = read_record(path, &scopes, &agreed);
    int answered = known ? 1 : ask_github(host, site, found, &scopes, err);
    if (!answered)
        host->say(host, CH_LEVEL_WARNING, "the token's scopes were not checked: %s", err->message);
    if (answered <= 0)
        return answered;
    const char *advice =
        for_copilot && !known ? advise_on_scopes(host, site, found, &scopes) : NULL;
    if (advice)
        host->say(host, CH_LEVEL_INFO, "%s", advice);
    int changed = check_broad(host, site, found, &scopes, &agreed, err);
    if (changed < 0)
        return -1;
    return known && !changed ? 0 : write_record(path, &scopes, &agreed, err);
}

void scopes_doctor(const ch_host *host, const github *site, const token_search *found)
{
    CH_AUTO_STRVEC ch_strvec scopes = {0};
    ch_error err;
    int answered = ask_github(host, site, found, &scopes, &err);
    CH_AUTO char *broad = broad_scopes(&scopes, &(ch_strvec){0});
    const char *advice = advise_on_scopes(host, site, found, &scopes);
    if (!answered)
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "the token's scopes were not checked: %s", err.message),
                      "check the network, HTTPS_PROXY and SSL_CERT_FILE");
    else if (answered < 0)
        host->finding(host, CH_LEVEL_FAULT, err.message, NULL);
    else if (*broad)
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "the token has broad scopes: %s", broad),
                      way_to_fix(host, site, found, host->keep(host, "refresh -r %s", broad)));
    else if (advice)
        host->finding(host, CH_LEVEL_INFO, advice, NULL);
    else
        host->finding(host, CH_LEVEL_INFO,
                      host->keep(host, "%s accepts the token from %s, and its scopes will do",
                                 site->web, found->source),
                      NULL);
}
