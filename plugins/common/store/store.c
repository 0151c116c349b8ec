/* The store's layout, and keeping a version for as long as a run uses it. */
#include "common/store/store.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>
#include <sys/file.h>
#include <time.h>

enum {
    VERSION_LIMIT = 100,
    DAY = 24 * 60 * 60
};

bool store_is_native(const store_package *package)
{
    for (size_t i = 0; i < PLATFORM_COUNT; i++)
        if (package->builds[i])
            return true;
    return false;
}

bool store_is_version(const char *text)
{
    if (!text || !isdigit((unsigned char)text[0]) || strlen(text) > VERSION_LIMIT)
        return false;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(".+-", *text))
            return false;
    return true;
}

const char *store_root(const ch_host *host)
{
    return host->keep(host, "%s/agents", host->paths->cache);
}

const char *store_build_folder(const ch_host *host, const store_package *package,
                               platform_id platform)
{
    /* A profile that is edited to name another program must not find the old one. */
    const char *build = package->builds[platform];
    CH_AUTO char *what = ch_format("%s %s %s", package->name, package->command, build ? build : "");
    CH_AUTO char *id = ch_digest(what, strlen(what));
    return host->keep(host, "%s/%s/%s-%.8s", store_root(host), package->agent,
                      platforms[platform].name, id);
}

static const char *read_version(const ch_host *host, const char *path)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    if (ch_read_file(path, VERSION_LIMIT + 1, &text, &ignored) <= 0 ||
        !store_is_version(ch_trim(text.data)))
        return NULL;
    return host->keep(host, "%s", text.data);
}

const char *store_current(const ch_host *host, const char *build_folder)
{
    return read_version(host, host->keep(host, "%s/current", build_folder));
}

static const char *hold_file(const ch_host *host, const store_package *package)
{
    return host->keep(host, "%s/%s/held", store_root(host), package->agent);
}

const char *store_held(const ch_host *host, const store_package *package)
{
    return read_version(host, hold_file(host, package));
}

int store_hold(const ch_host *host, const store_package *package, const char *version,
               ch_error *err)
{
    const char *path = hold_file(host, package);
    return version ? ch_write_file(path, version, 0644, false, err) : ch_remove_tree(path, err);
}

int store_acquire(const ch_host *host, const store_package *package, platform_id platform,
                  store_version *version, ch_error *err)
{
    const char *build_folder = store_build_folder(host, package, platform);
    const char *name = store_held(host, package);
    if (!name && !(name = store_current(host, build_folder)))
        return 0;
    const char *folder = host->keep(host, "%s/%s", build_folder, name);
    CH_AUTO char *path = ch_path_join(folder, "in-use");
    CH_AUTO_FD int lock = ch_lock_file(path, LOCK_SH, err);
    if (lock < 0)
        return errno == ENOENT ? 0 : -1;
    /* It may have been pruned while we waited, or emptied by a cache cleaner. */
    CH_AUTO char *program = ch_format("%s/files/bin/%s", folder, package->command);
    if (access(program, F_OK) < 0)
        return 0;
    *version = (store_version){.name = name, .folder = folder, .lock = ch_take_fd(&lock)};
    return 1;
}

void store_release(store_version *version)
{
    if (version->name)
        ch_close(&version->lock);
    version->name = NULL;
}

void store_prune(const char *build_folder, const char *keep)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    CH_AUTO char *trash = ch_path_join(build_folder, "removed");
    ch_error ignored; /* what cannot be removed now is tried again next time */
    (void)ch_remove_tree(trash, &ignored);
    (void)ch_list_folder(build_folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        if (!store_is_version(name) || ch_equal(name, keep))
            continue;
        CH_AUTO char *folder = ch_path_join(build_folder, name);
        CH_AUTO char *path = ch_path_join(folder, "in-use");
        CH_AUTO_FD int lock = ch_lock_file(path, LOCK_EX | LOCK_NB, &ignored);
        if (lock >= 0 && rename(folder, trash) == 0)
            (void)ch_remove_tree(trash, &ignored);
    }
}

bool store_look_is_due(const ch_host *host, const store_package *package, platform_id platform)
{
    CH_AUTO char *path = ch_path_join(store_build_folder(host, package, platform), "current");
    struct stat status;
    return stat(path, &status) == 0 && llabs((long long)(time(NULL) - status.st_mtime)) >= DAY &&
           !store_held(host, package) && utimensat(AT_FDCWD, path, NULL, 0) == 0;
}
