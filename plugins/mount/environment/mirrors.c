/* Passes the addresses of the user's package mirrors into the sandbox, without credentials. What is
 * a variable on the host stays a variable, and what is in a file stays in a file, so that a
 * project's own settings have the same precedence as on the host. */
#include "environment.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/settings_file.h"
#include "util/text.h"
#include "util/url_parts.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
    FILE_LIMIT = 1 << 20,
    TOKEN_LENGTH = 16, /* a shorter part of a URL's path is not taken for a token */
    TOKEN_CHANGES = 4, /* the fewest changes between kinds of character that look random */
};

/* A settings file whose lines are a key and a value. */
typedef struct settings_file {
    const char *inside; /* the file to write, relative to the sandbox's home */
    /* the files to read, of which later ones win; $NAME is a variable */
    const char *const *on_host;
    /* patterns for the keys to copy, in lower case and with - in place of _ */
    const char *const *keys;
    const char *heading;   /* written before the first key */
    const char *separator; /* written between a key and its value */
} settings_file;

typedef struct package_manager {
    const char *const *projects; /* files that show that a project uses it */
    const char *const *variables;
    const settings_file *files;
    /* Pairs of a settings file that we cannot parse, and a word whose presence suggests that it
     * sets a mirror. The banner tells the user about such a file. */
    const char *const *unread;
} package_manager;

#define FILES(...) ((const settings_file[]){__VA_ARGS__, {0}})

static const package_manager managers[] = {
    {CH_LIST("package.json"),
     CH_LIST("npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_REGISTRY",
             "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY", "BUN_CONFIG_REGISTRY"),
     FILES({".npmrc", CH_LIST("~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"),
            CH_LIST("registry", "@*:registry"), "", "="},
           {".yarnrc.yml", CH_LIST("~/.yarnrc.yml"), CH_LIST("npmregistryserver"), "", ": "}),
     CH_LIST("~/.yarnrc", "registry", "~/.bunfig.toml", "registry", "~/.yarnrc.yml", "npmScopes")},
    {CH_LIST("pyproject.toml", "requirements.txt", "setup.py"),
     CH_LIST("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL",
             "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"),
     FILES({".config/pip/pip.conf",
            CH_LIST("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
                    "~/Library/Application Support/pip/pip.conf", "$XDG_CONFIG_HOME/pip/pip.conf",
                    "$PIP_CONFIG_FILE"),
            CH_LIST("index-url", "extra-index-url", "trusted-host"), "[global]\n", " = "}),
     CH_LIST("~/.config/uv/uv.toml", "index", "~/.condarc", "://")},
    {CH_LIST("go.mod"), CH_LIST("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"),
     FILES({".config/go/env",
            CH_LIST("~/.config/go/env", "~/Library/Application Support/go/env",
                    "$XDG_CONFIG_HOME/go/env", "$GOENV"),
            CH_LIST("goproxy", "gosumdb", "goprivate", "gonoproxy", "gonosumdb"), "", "="})},
    {CH_LIST("Cargo.toml"), CH_LIST("RUSTUP_DIST_SERVER", "RUSTUP_UPDATE_ROOT"),
     .unread = CH_LIST("~/.cargo/config.toml", "replace-with", "~/.cargo/config", "replace-with")},
    {CH_LIST("pom.xml"), CH_LIST("MVNW_REPOURL"), .unread = CH_LIST("~/.m2/settings.xml", "<url>")},
    {CH_LIST("build.gradle", "build.gradle.kts"),
     .unread = CH_LIST("~/.gradle/init.gradle", "://", "~/.gradle/init.gradle.kts", "://")},
    {CH_LIST("Gemfile"), .unread = CH_LIST("~/.bundle/config", "MIRROR", "~/.gemrc", "sources")},
    {CH_LIST("global.json", "Directory.Build.props"),
     .unread = CH_LIST("~/.nuget/NuGet/NuGet.Config", "<clear")},
};

typedef struct mirror_job {
    const ch_host *host;
    ch_plan *plan;
    const package_manager *manager;
    ch_error *err;
} mirror_job;

/* Adds a line to the banner, but only if this project uses the package manager. */
static int note_if_project_uses(const mirror_job *job, const char *text)
{
    CH_EACH_STRING (name, job->manager->projects) {
        CH_AUTO char *path = ch_path_join(job->host->paths->current, name);
        if (ch_exists(path))
            return CH_ADD(job->host, job->plan, job->err, ch_note, .text = text);
    }
    return 0;
}

/* A random text often goes from lower to upper case, or between letters and digits. */
static bool looks_random(const char *text, size_t length)
{
    int changes = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char before = (unsigned char)text[i - 1], now = (unsigned char)text[i];
        changes += (islower(before) && isupper(now)) || (isalpha(before) && isdigit(now)) ||
                   (isdigit(before) && isalpha(now));
    }
    return length >= TOKEN_LENGTH && changes >= TOKEN_CHANGES;
}

/* Some services put a token in the URL's path, where we can only guess at it from how it looks. */
static bool may_hold_token(const char *path)
{
    size_t length = 0;
    bool digit = false;
    for (; *path; path++) {
        length = isalnum((unsigned char)*path) ? length + 1 : 0;
        digit = length && (digit || isdigit((unsigned char)*path));
        if ((length >= TOKEN_LENGTH && digit) || *path == '$' ||
            (*path == '/' && looks_random(path + 1, strcspn(path + 1, "/"))))
            return true;
    }
    return false;
}

static bool is_forwarded(const mirror_job *job, uint32_t port)
{
    CH_EACH (ch_gate, gate, job->host, job->plan)
        if (gate->use == CH_GATE_HOST_PORT && gate->port == port)
            return true;
    return false;
}

/* Appends the address to `clean` without its user name, password and query, and returns NULL. If
 * the address cannot be passed in, returns the reason. */
static const char *add_address(const mirror_job *job, const char *word, ch_strbuf *clean)
{
    const ch_host *host = job->host;
    const char *scheme = strstr(word, "http");
    ch_url_parts url;
    if (!strstr(word, "://") && !strpbrk(word, "@$")) { /* a host, a pattern or a keyword */
        ch_strbuf_puts(clean, word);
        return NULL;
    }
    if (!scheme || ch_url_split(host, scheme, &url, &(ch_error){0}) < 0 || strchr(url.host, '$'))
        return "it is no plain HTTP address; set it for the sandbox with --env";
    /* If a password contains '/', '?' or '#', the text before it is parsed as the host. A later '@'
     * shows that this may have happened. */
    const char *authority = strstr(scheme, "://") + strlen("://");
    if (may_hold_token(url.path) || strchr(authority + strcspn(authority, "/?#"), '@'))
        return "its path may hold a token; set it for the sandbox with --env";
    if (url.loopback && !is_forwarded(job, url.port))
        return host->keep(host, "it is on the host's loopback; pass --host-port %u", url.port);
    size_t length = strcspn(word, "?#");
    ch_strbuf_printf(clean, "%.*s%s://%s", (int)(scheme - word), word,
                     url.secure ? "https" : "http", url.host);
    if (url.port != (url.secure ? 443 : 80))
        ch_strbuf_printf(clean, ":%u", url.port);
    ch_strbuf_printf(clean, "%s%s", url.path, word[length - 1] == '/' ? "/" : "");
    return NULL;
}

/* Cleans each address in a list. Returns 1, or 0 if the value must not be passed in, or -1. */
static int clean_value(const mirror_job *job, const char *source, const char *value,
                       ch_strbuf *clean)
{
    static const char separators[] = " \t,|";
    while (*value) {
        CH_AUTO char *word = ch_copy_n(value, strcspn(value, separators));
        const char *reason = add_address(job, word, clean);
        char next = value[strlen(word)];
        if (!reason && strpbrk(word, "?#") && (next == ',' || next == '|'))
            reason = "its query may hold a token; set it for the sandbox with --env";
        if (reason)
            return note_if_project_uses(
                job, job->host->keep(job->host, "The package mirror in %s is not used: %s", source,
                                     reason));
        value += strlen(word);
        ch_strbuf_add(clean, value, strspn(value, separators));
        value += strspn(value, separators);
    }
    return clean->length > 0;
}

static bool has_variable(const mirror_job *job, const char *name)
{
    CH_EACH (ch_variable, variable, job->host, job->plan)
        if (ch_equal_any_case(variable->name, name) && variable->entry.layer > CH_LAYER_DEFAULT)
            return true;
    return false;
}

static int pass_variable(const mirror_job *job, const char *name)
{
    CH_AUTO_STRBUF ch_strbuf clean = {0};
    if (!ch_getenv(name) || has_variable(job, name))
        return 0;
    int result = clean_value(job, name, getenv(name), &clean);
    return result > 0 ? ch_add_variable(job->host, job->plan, name, clean.data, job->err) : result;
}

static bool is_wanted(const settings_file *file, const char *key)
{
    CH_AUTO char *plain = ch_lower(ch_copy(key));
    for (char *at = plain; (at = strchr(at, '_'));)
        *at = '-';
    CH_EACH_STRING (pattern, file->keys)
        if (fnmatch(pattern, plain, 0) == 0)
            return true;
    return false;
}

static bool is_set_again(const ch_strvec *pairs, size_t index)
{
    for (size_t later = index + 2; later < pairs->count; later += 2)
        if (ch_equal(pairs->items[later], pairs->items[index]))
            return true;
    return false;
}

static int pass_file(const mirror_job *job, const settings_file *file)
{
    CH_AUTO_STRVEC ch_strvec pairs = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (home_is_mounted_at(job->host, job->plan, file->inside))
        return 0;
    CH_EACH_STRING (place, ch_setting_on(job->host, "environment.mirrors") ? file->on_host : NULL)
        if (ch_read_settings_file(place, &pairs, job->err) < 0)
            job->host->say(job->host, CH_LEVEL_WARNING, "no package mirror is read from %s",
                           job->err->message);
    for (size_t i = 0; i < pairs.count; i += 2) {
        CH_AUTO_STRBUF ch_strbuf clean = {0};
        if (!is_wanted(file, pairs.items[i]) || is_set_again(&pairs, i))
            continue;
        int result = clean_value(job, ch_path_name(file->inside), pairs.items[i + 1], &clean);
        if (result < 0)
            return -1;
        if (result)
            ch_strbuf_printf(&text, "%s%s%s%s\n", text.length ? "" : file->heading, pairs.items[i],
                             file->separator, clean.data);
    }
    home_files_add(job->host, file->inside, ch_strbuf_text(&text));
    return 0;
}

static int note_unread_file(const mirror_job *job, const char *place, const char *word)
{
    CH_AUTO char *path = ch_path_expand(place, job->host->paths->home, "/");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (ch_read_file(path, FILE_LIMIT, &text, &(ch_error){0}) <= 0 ||
        !strstr(ch_strbuf_text(&text), word) ||
        home_is_mounted_at(job->host, job->plan, place + strlen("~/")))
        return 0;
    return note_if_project_uses(
        job, job->host->keep(job->host,
                             "The package mirror in %s is not used; if that file holds no "
                             "credential, pass --mount %s",
                             place, place));
}

static int pass_mirrors(const mirror_job *job)
{
    const package_manager *manager = job->manager;
    for (const settings_file *file = manager->files; file && file->inside; file++)
        if (pass_file(job, file) < 0)
            return -1;
    if (!ch_setting_on(job->host, "environment.mirrors"))
        return 0;
    CH_EACH_STRING (name, manager->variables)
        if (pass_variable(job, name) < 0)
            return -1;
    for (const char *const *pair = manager->unread; pair && *pair; pair += 2)
        if (note_unread_file(job, pair[0], pair[1]) < 0)
            return -1;
    return 0;
}

int mirrors_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    for (size_t i = 0; i < CH_COUNT(managers); i++)
        if (pass_mirrors(&(mirror_job){host, plan, &managers[i], err}) < 0)
            return -1;
    return 0;
}
