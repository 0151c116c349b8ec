/* Installs and unpacks a version of an agent in the store. Each result is built in a folder named
 * "draft" and then renamed, so that no run sees it half made. */
#include "common/image/default.h"
#include "common/store/npm.h"
#include "common/store/side.h"
#include "common/store/store.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>
#include <sys/file.h>

/* What to install. */
struct release {
    const char *version;
    const char *spec;    /* for npm install */
    const char *program; /* the executable's path below node_modules */
};

/* The package at the start of a path below node_modules. */
static char *package_of(const char *path)
{
    size_t length = strcspn(path, "/");
    if (path[0] == '@' && path[length])
        length += 1 + strcspn(path + length + 1, "/");
    return ch_copy_n(path, length);
}

static int read_manifest(const ch_host *host, const store_package *package, const char *build,
                         const cJSON *manifest, struct release *release, ch_error *err)
{
    const char *version = cJSON_GetStringValue(cJSON_GetObjectItem(manifest, "version"));
    if (!store_is_version(version))
        return ch_fail(err, "npm knows no such version of %s", package->name);
    release->version = host->keep(host, "%s", version);
    release->program = build ? build : host->keep(host, ".bin/%s", package->command);
    CH_AUTO char *name = build ? package_of(build) : ch_copy(package->name);
    if (!ch_equal(name, package->name)) {
        const cJSON *builds = cJSON_GetObjectItem(manifest, "optionalDependencies");
        version = cJSON_GetStringValue(cJSON_GetObjectItem(builds, name));
    }
    if (!version)
        return ch_fail(err, "%s %s has no build named %s", package->name, release->version, name);
    release->spec = host->keep(host, "%s@%s", name, version);
    return 0;
}

static int look_up(const ch_host *host, const store_package *package, platform_id platform,
                   const char *wanted, const char *folder, struct release *release, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    CH_AUTO char *spec = ch_format("%s@%s", package->name, wanted);
    /* Retries are off, so that the command fails at once on a machine that is offline. */
    if (npm_run(host, folder, CH_LIST("view", spec, "--json", "--fetch-retries=0"), &output, err) <
        0)
        return -1;
    cJSON *answer = cJSON_Parse(ch_strbuf_text(&output));
    /* A range gives every version that matches, oldest first. */
    const cJSON *manifest =
        cJSON_IsArray(answer) ? cJSON_GetArrayItem(answer, cJSON_GetArraySize(answer) - 1) : answer;
    int result = read_manifest(host, package, package->builds[platform], manifest, release, err);
    cJSON_Delete(answer);
    return result;
}

static int link_command(const store_package *package, const struct release *release,
                        const char *files, ch_error *err)
{
    CH_AUTO char *bin = ch_path_join(files, "bin");
    CH_AUTO char *command = ch_path_join(bin, package->command);
    CH_AUTO char *program = ch_format("../node_modules/%s", release->program);
    if (ch_make_folders(bin, 0755, err) < 0)
        return -1;
    if (symlink(program, command) < 0)
        return ch_fail_errno(err, "cannot make %s", command);
    struct stat status;
    if (stat(command, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return ch_fail(err, "%s holds no program %s", release->spec, release->program);
    return 0;
}

static int install(const ch_host *host, const store_package *package, platform_id platform,
                   const struct release *release, const char *files, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec arguments = {0};
    ch_strvec_push(&arguments, "install", release->spec, "--ignore-scripts", "--no-audit",
                   "--no-fund", "--include=optional", "--bin-links", "--progress", "--os=linux");
    ch_strvec_pushf(&arguments, "--cpu=%s", platforms[platform].cpu);
    ch_strvec_pushf(&arguments, "--libc=%s", platforms[platform].libc);
    /* Without --force, npm refuses to install a package that is built for another platform. */
    if (package->builds[platform])
        ch_strvec_push(&arguments, "--force");
    host->say(host, CH_LEVEL_INFO, "Fetching %s %s for %s with npm; later runs reuse it",
              package->name, release->version, platforms[platform].name);
    if (npm_run(host, files, ch_strvec_list(&arguments), NULL, err) < 0)
        return -1;
    return link_command(package, release, files, err);
}

static bool is_installed(const store_package *package, const char *build_folder,
                         const char *version)
{
    CH_AUTO char *program =
        ch_format("%s/%s/files/bin/%s", build_folder, version, package->command);
    return store_is_version(version) && access(program, F_OK) == 0;
}

static int publish(const char *draft, const char *folder, ch_error *err)
{
    if (ch_remove_tree(folder, err) < 0)
        return -1;
    return rename(draft, folder) < 0 ? ch_fail_errno(err, "cannot make %s", folder) : 0;
}

static int fetch(const ch_host *host, const store_package *package, platform_id platform,
                 const char *wanted, const char *draft, const char **version, ch_error *err)
{
    const char *build_folder = store_build_folder(host, package, platform);
    CH_AUTO char *files = ch_path_join(draft, "files");
    struct release release;
    if (ch_remove_tree(draft, err) < 0 || ch_make_folders(files, 0755, err) < 0 ||
        look_up(host, package, platform, wanted, files, &release, err) < 0)
        return -1;
    *version = release.version;
    if (is_installed(package, build_folder, release.version))
        return 0;
    if (install(host, package, platform, &release, files, err) < 0)
        return -1;
    return publish(draft, host->keep(host, "%s/%s", build_folder, release.version), err);
}

/* Returns the folder's lock, or -1. It tells the user if it has to wait for another run. */
static int lock_folder(const ch_host *host, const store_package *package, const char *folder,
                       ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, "lock");
    if (ch_make_folders(folder, 0700, err) < 0)
        return -1;
    int lock = ch_lock_file(path, LOCK_EX | LOCK_NB, err);
    if (lock >= 0 || errno != EWOULDBLOCK)
        return lock;
    host->say(host, CH_LEVEL_INFO, "Waiting for another run that is setting up %s", package->name);
    return ch_lock_file(path, LOCK_EX, err);
}

int store_fill(const ch_host *host, const store_package *package, platform_id platform,
               const char *wanted, const char **version, ch_error *err)
{
    const char *build_folder = store_build_folder(host, package, platform);
    CH_AUTO_FD int lock = lock_folder(host, package, build_folder, err);
    if (lock < 0)
        return -1;
    *version = wanted;
    if (!is_installed(package, build_folder, wanted)) {
        CH_AUTO char *draft = ch_path_join(build_folder, "draft");
        int result = fetch(host, package, platform, wanted, draft, version, err);
        (void)ch_remove_tree(draft, &(ch_error){0});
        if (result < 0)
            return ch_fail_within(err, "cannot fetch %s", package->name);
    }
    CH_AUTO char *current = ch_path_join(build_folder, "current");
    if (ch_write_file(current, *version, 0644, false, err) < 0)
        return -1;
    store_prune(build_folder, *version);
    return 0;
}

static int run_to_unpack(const ch_host *host, const store_package *package,
                         const store_version *version, const ch_image *image, const char *draft,
                         ch_error *err)
{
    CH_AUTO char *files = ch_path_join(version->folder, "files");
    CH_AUTO char *program = ch_format(STORE_SANDBOX_FILES "/bin/%s", package->command);
    const char *argument = package->unpack_argument ? package->unpack_argument : "--version";
    ch_plan *plan;
    if (ch_remove_tree(draft, err) < 0 || ch_make_folders(draft, 0755, err) < 0 ||
        side_plan(host, image ? image->reference : NULL, CH_LIST(program, argument), &plan, err) <
            0 ||
        CH_ADD(host, plan, err, ch_mount, .source = files, .target = STORE_SANDBOX_FILES,
               .access = CH_ACCESS_READ_ONLY) < 0 ||
        CH_ADD(host, plan, err, ch_mount, .source = draft, .target = STORE_SANDBOX_UNPACKED,
               .access = CH_ACCESS_READ_WRITE) < 0 ||
        ch_add_variable(host, plan, package->unpack_variable, STORE_SANDBOX_UNPACKED, err) < 0 ||
        ch_add_variable(host, plan, "NODE_COMPILE_CACHE", STORE_SANDBOX_UNPACKED "/" STORE_COMPILED,
                        err) < 0)
        return -1;
    return side_run(host, plan, false, NULL, err);
}

/* Returns a hash of the image's repository, which is its reference without the tag or digest. */
static char *repository_id(const char *reference)
{
    size_t last = (size_t)(ch_path_name(reference) - reference);
    return ch_digest(reference, last + strcspn(reference + last, ":@"));
}

/* An image can tamper with what is unpacked in it, and later runs execute those files. So only the
 * host and the default images write the shared "unpacked" folder. Any other image gets a folder
 * with a suffix, which only images of the same repository use. */
static const char *unpacked_suffix(const ch_host *host, const ch_image *image)
{
    if (!image)
        return "";
    CH_AUTO char *own = repository_id(image->reference);
    CH_AUTO char *usual = repository_id(ch_default_image(host));
    return ch_equal(own, usual) ? "" : host->keep(host, "-%.32s", own);
}

int store_unpack(const ch_host *host, const store_package *package, const store_version *version,
                 const ch_image *image, const char **folder, ch_error *err)
{
    *folder = host->keep(host, "%s/unpacked", version->folder);
    if (ch_is_folder(*folder))
        return 0;
    *folder = host->keep(host, "%s%s", *folder, unpacked_suffix(host, image));
    if (ch_is_folder(*folder))
        return 0;
    CH_AUTO_FD int lock = lock_folder(host, package, version->folder, err);
    if (lock < 0)
        return -1;
    if (ch_is_folder(*folder))
        return 0;
    host->say(host, CH_LEVEL_INFO, "Unpacking %s %s", package->name, version->name);
    CH_AUTO char *draft = ch_path_join(version->folder, "draft");
    if (run_to_unpack(host, package, version, image, draft, err) == 0)
        return publish(draft, *folder, err);
    (void)ch_remove_tree(draft, &(ch_error){0});
    return ch_fail_within(err, "%s %s does not start in %s", package->name, version->name,
                          image ? image->reference : "a sandbox of this system");
}
