/* Chooses the host's system folders that a sandbox without an image gets, read-only. */
#include "system.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <glob.h>

/*
 * Only the listed parts of /etc are mounted. With all of it, root could read the password hashes
 * and host keys even with no capabilities, and any user could read the credentials in the proxy,
 * package and service settings.
 */
/* clang-format off */
static const char *const wanted[] = {
    "/usr", "/opt", "/nix/store", "/gnu/store",
    "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
    /* Finding programs and libraries. */
    "/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*.path",
    /* Public certificates, without the private keys beside them. */
    "/etc/ca-certificates/extracted", "/etc/pki/ca-trust", "/var/lib/ca-certificates",
    "/etc/crypto-policies", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/openssl.cnf", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/openssl.cnf",
    /* On NixOS the files in /etc are symlinks, which lead through these into the store. */
    "/etc/static/ssl", "/etc/static/pki", "/etc/static/fonts", "/etc/zoneinfo",
    /* The processors and memory, without the machine's devices and serial numbers. */
    "/sys/devices/system",
    /* Tables. */
    "/etc/os-release", "/etc/localtime", "/etc/protocols", "/etc/services", 
    "/etc/fonts",
    /* What a language's own files in /usr link to. */
    "/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/php", "/etc/mono", "/etc/R",
    "/etc/dotnet", "/etc/texmf",
    /* Settings without which a distribution's programs do not start. */
    "/etc/chromium.d", "/etc/manpath.config", "/etc/man_db.conf", "/etc/man.conf", "/etc/groff",
    "/etc/ImageMagick-*", "/etc/libreoffice", "/etc/matplotlibrc",
};
/* clang-format on */

static bool is_within(const ch_strvec *folders, const char *path)
{
    return ch_path_in_any(path, ch_strvec_list(folders));
}

/* A symlink into a mounted folder stays a symlink and gets no mount of its own, so that a path
 * hidden in /usr/bin is hidden in /bin too. */
static void consider(struct system *system, const char *path)
{
    CH_AUTO char *real = realpath(path, NULL);
    if (!real || is_within(&system->shown, path))
        return;
    if (is_within(&system->shown, real))
        ch_strvec_push(&system->links, real, path);
    else
        ch_strvec_push(&system->shown, path);
}

static void consider_matches(struct system *system, const char *pattern)
{
    glob_t matches = {0};
    if (glob(pattern, 0, NULL, &matches) == 0)
        CH_EACH_STRING (path, (const char *const *)matches.gl_pathv)
            consider(system, path);
    globfree(&matches);
}

/* Hides one of the user's folders if a system mount would show it, as with a home in /opt. */
static void hide_private_folder(struct system *system, const char *folder)
{
    CH_AUTO char *real = realpath(folder, NULL);
    CH_EACH_STRING (shown, real ? ch_strvec_list(&system->shown) : NULL) {
        CH_AUTO char *source = ch_path_resolve(shown);
        const char *rest = ch_path_below(real, source);
        CH_AUTO char *inside = rest ? ch_path_join(shown, rest) : NULL;
        if (inside && !is_within(&system->hidden, inside))
            ch_strvec_push(&system->hidden, inside);
    }
}

void system_survey(struct system *system, const ch_paths *paths)
{
    if (system->shown.count)
        return;
    for (size_t i = 0; i < CH_COUNT(wanted); i++)
        consider_matches(system, wanted[i]);
    CH_EACH_STRING (folder,
                    CH_LIST(paths->home, paths->global, paths->state, paths->cache, paths->runs))
        hide_private_folder(system, folder);
}

char *system_search_path(const struct system *system)
{
    CH_AUTO_STRVEC ch_strvec candidates = {0};
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_split(&candidates, getenv("PATH"), ":");
    ch_strvec_push(&candidates, "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin",
                   "/sbin", "/bin");
    CH_EACH_STRING (candidate, ch_strvec_list(&candidates)) {
        CH_AUTO char *real = realpath(candidate, NULL);
        if (real && is_within(&system->shown, real) && !is_within(&system->hidden, real) &&
            !ch_list_has(ch_strvec_list(&folders), real))
            ch_strvec_push(&folders, real);
    }
    return ch_list_join(ch_strvec_list(&folders), ":");
}

void system_add_environment(const struct system *system, ch_strvec *env)
{
    CH_AUTO char *path = system_search_path(system);
    ch_strvec_pushf(env, "PATH=%s", path);
    ch_strvec_push(env, "LANG=C.UTF-8");
    CH_EACH_STRING (name, CH_LIST("LANG", "LC_ALL", "LC_CTYPE", "TZ"))
        if (ch_getenv(name))
            ch_strvec_pushf(env, "%s=%s", name, ch_getenv(name));
}

int system_add_mounts(const ch_host *host, ch_plan *plan, const struct system *system,
                      ch_error *err)
{
    const ch_strvec *lists[] = {&system->shown, &system->hidden};
    for (size_t i = 0; i < CH_COUNT(lists); i++)
        CH_EACH_STRING (path, ch_strvec_list(lists[i]))
            if (CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_SYSTEM, .source = path,
                       .target = path, .access = i ? CH_ACCESS_HIDDEN : CH_ACCESS_READ_ONLY) < 0)
                return -1;
    return 0;
}

void system_free(struct system *system)
{
    ch_strvec_free(&system->shown);
    ch_strvec_free(&system->hidden);
    ch_strvec_free(&system->links);
}
