#include "caches.h"

#include "pnpm.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* One mount holds them all, since each mount adds to the time that a start takes. */
#define CACHES CH_SANDBOX_HOME "/.cache/packages"
#define CARGO_HOME CH_SANDBOX_HOME "/.cargo"

typedef struct cache {
    const char *name;
    const char *usual; /* where the tool keeps it, below the home */
    /* A variable that moves only the cache. If the tool has none, this is NULL and we put a symlink
     * at the usual place. Either way, the tool's settings and credentials stay in the sandbox's
     * home, and are not kept with the cache. */
    const char *variable;
} cache;

static const cache caches[] = {
    {"npm", ".npm", "NPM_CONFIG_CACHE"},         {"pip", ".cache/pip", "PIP_CACHE_DIR"},
    {"uv", ".cache/uv", "UV_CACHE_DIR"},         {"go-modules", "go/pkg/mod", "GOMODCACHE"},
    {"go-build", ".cache/go-build", "GOCACHE"},  {"nuget", ".nuget/packages", "NUGET_PACKAGES"},
    {"cargo-registry", ".cargo/registry", NULL}, {"cargo-git", ".cargo/git", NULL},
    {"maven", ".m2/repository", NULL},           {"gradle", ".gradle/caches", NULL},
    {"gradle-wrapper", ".gradle/wrapper", NULL}, {"pnpm", PNPM_STORE, NULL},
};

const char *caches_root(const ch_host *host)
{
    return host->keep(host, "%s/toolchains", host->paths->cache);
}

static const char *project_folder(const ch_host *host, const char *name)
{
    return host->keep(host, "%s/%s/%s", caches_root(host), host->paths->project_id, name);
}

/* Whether a mount inside the sandbox's home is at the path, below it or above it. */
static bool is_mounted(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_EACH (ch_mount, mount, host, plan)
        if (!ch_equal(mount->entry.role, CH_ROLE_HOME) &&
            ch_path_below(mount->target, CH_SANDBOX_HOME) &&
            (ch_path_below(path, mount->target) || ch_path_below(mount->target, path)))
            return true;
    return false;
}

/* Whether we supply this cache, which we do unless something is mounted at its usual place. */
static bool is_left_to_us(const ch_host *host, const ch_plan *plan, const cache *item)
{
    CH_AUTO char *usual = ch_path_join(CH_SANDBOX_HOME, item->usual);
    return !is_mounted(host, plan, usual);
}

/* An image may set CARGO_HOME to a folder that root owns, which would also bypass our symlinks. */
static int move_cargo_home(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (ch_add_variable(host, plan, "CARGO_HOME", CARGO_HOME, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_variable, .name = "PATH", .value = CARGO_HOME "/bin",
                  .join = CH_JOIN_PREPEND_PATH);
}

int caches_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    /* Sending them to another machine and back would cost more than they save. */
    if (is_mounted(host, plan, CACHES) || host->copies_files(host))
        return 0;
    for (const cache *item = caches; item < caches + CH_COUNT(caches); item++) {
        CH_AUTO char *path = ch_path_join(CACHES, item->name);
        if (item->variable && is_left_to_us(host, plan, item) &&
            ch_add_variable(host, plan, item->variable, path, err) < 0)
            return -1;
    }
    if (move_cargo_home(host, plan, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_mount, .entry.role = ROLE_TOOLCHAIN,
                  .protection = CH_PROTECTION_NONE, .source = project_folder(host, "packages"),
                  .target = CACHES, .access = CH_ACCESS_READ_WRITE);
}

static int link_cache(const char *home, int folder, const cache *item, ch_error *err)
{
    /* A sandbox may have put something else at this name. We leave it, and never follow it. */
    if (mkdirat(folder, item->name, 0755) < 0 && errno != EEXIST)
        return ch_fail_errno(err, "cannot make the package cache %s", item->name);
    CH_AUTO char *link = ch_path_join("/", item->usual);
    CH_AUTO char *parent = ch_path_parent(link);
    CH_AUTO char *target = ch_path_join(CACHES, item->name);
    /* A named sandbox keeps its home, and may have put a symlink on the way. */
    CH_AUTO_FD int holder =
        ch_open_below(home, parent, O_RDONLY | O_CREAT | O_DIRECTORY, 0755, err);
    if (holder < 0)
        return errno == ELOOP || errno == ENOTDIR ? 0 : -1;
    if (symlinkat(target, holder, ch_path_name(link)) < 0 && errno != EEXIST)
        return ch_fail_errno(err, "cannot make %s%s", home, link);
    return 0;
}

static int link_caches(const ch_host *host, const ch_plan *plan, const char *source, ch_error *err)
{
    CH_AUTO_FD int folder = open(source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return ch_fail_errno(err, "cannot open %s", source);
    for (const cache *item = caches; item < caches + CH_COUNT(caches); item++)
        if (!item->variable && is_left_to_us(host, plan, item) &&
            link_cache(host->place(plan)->home, folder, item, err) < 0)
            return -1;
    return 0;
}

int caches_prepare(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const char *root = caches_root(host);
    CH_EACH (ch_mount, mount, host, plan) {
        if (!ch_equal(mount->entry.role, ROLE_TOOLCHAIN) || !ch_path_below(mount->source, root))
            continue;
        if (ch_make_folders(mount->source, 0700, err) < 0)
            return -1;
        /* The last sandbox may have removed the folder's permissions. */
        (void)chmod(mount->source, 0700);
        if (ch_equal(mount->target, CACHES) && link_caches(host, plan, mount->source, err) < 0)
            return ch_fail_adding(err, "; delete %s, or set toolchain.caches = false",
                                  mount->source);
    }
    return 0;
}

/* ---- Private folders ------------------------------------------------------------------------- */

int private_check(CH_UNUSED const ch_host *host, const char *path, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    CH_AUTO char *rooted = ch_format("/%s", path);
    CH_AUTO char *normal = ch_path_normalise(rooted);
    ch_strvec_split(&names, path, "/");
    bool fits = !strchr("/~", *path) && !ch_equal(normal, "/");
    CH_EACH_STRING (name, ch_strvec_list(&names))
        fits = fits && !ch_list_has_any_case(CH_LIST("..", ".git", ".copilot_here"), name);
    if (fits)
        return 0;
    return ch_fail(err,
                   "\"%s\" cannot be private; give a folder of the project's own below the "
                   "current one, such as node_modules",
                   path);
}

/* Names the image, or "" for none. Each image gets its own private folders, since what was
 * installed in one may not run in another. */
static const char *system_name(const ch_host *host, const ch_plan *plan)
{
    const ch_image *image = ch_image_of(host, plan);
    return image ? image->reference : "";
}

static int add_private(const ch_host *host, ch_plan *plan, const ch_value *value, ch_error *err)
{
    CH_AUTO char *written = ch_path_join(host->paths->current, value->text);
    CH_AUTO char *path = ch_path_normalise(written);
    CH_AUTO char *resolved = ch_path_resolve(path);
    if (!ch_equal(path, resolved) || (ch_exists(path) && !ch_is_folder(path)))
        return ch_fail(err,
                       "%s: %s is a file, or lies behind a link; only a plain folder can be "
                       "private, so remove it from the list",
                       value->origin, path);
    CH_AUTO char *key = ch_format("%s\n%s", system_name(host, plan), path);
    CH_AUTO char *id = ch_folder_id(key);
    return CH_ADD(host, plan, err, ch_mount, .entry.role = ROLE_TOOLCHAIN,
                  .protection = CH_PROTECTION_NONE, .entry.origin = value->origin,
                  .source = project_folder(host, id), .target = host->sandbox_path(host, path),
                  .access = CH_ACCESS_READ_WRITE);
}

int private_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    /* When the workspace is a copy of the project, its folders are private already. */
    const ch_mount *workspace =
        (const ch_mount *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (!workspace || workspace->stands_for)
        return 0;
    CH_EACH_VALUE (value, host, "toolchain.private")
        if (add_private(host, plan, value, err) < 0)
            return -1;
    return 0;
}
