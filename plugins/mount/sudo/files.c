/* Makes the image's files writable for the sandbox's user: by an overlay, an import or a copy. */
#include "files.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#define IMPORTED_REPOSITORY "localhost/copilot_here/sudo"
/* A login shell resets PATH, so sudo also gets a symlink in a folder that is always on it. */
#define SUDO_SYMLINK "usr/local/bin/sudo"

enum {
    ACCOUNTS_LIMIT = 4 << 20,
    DAYS_TO_KEEP = 7
};

static const char *const account_files[] = {"etc/passwd", "etc/group", NULL};

/* ---- What is added to the image -------------------------------------------------------------- */

static const ch_mount *account_mount(const ch_host *host, const ch_plan *plan, const char *file)
{
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->entry.role, CH_ROLE_LAUNCHER) && ch_equal(mount->target + 1, file))
            return mount;
    return NULL;
}

/* Installing a package may add accounts, so /etc/passwd and /etc/group must be writable. This
 * removes the read-only mounts that the launcher put there. */
static void remove_account_mounts(const ch_host *host, ch_plan *plan)
{
    CH_EACH_STRING (file, account_files) {
        const ch_mount *mount = account_mount(host, plan, file);
        if (mount)
            host->remove(plan, &mount->entry);
    }
}

/* Merges /etc/passwd or /etc/group. Writes the first line of the launcher's file, which is the
 * user's entry, and then the image's entries that have another name. */
static int write_accounts(const ch_mount *launcher_mount, const char *root, const char *file,
                          const char *into, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf merged = {0}, from_image = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    ch_error unreadable;
    if (ch_read_file(launcher_mount->source, ACCOUNTS_LIMIT, &merged, err) < 0)
        return -1;
    if (ch_read_below(root, file, ACCOUNTS_LIMIT, &from_image, &unreadable) > 0)
        ch_strbuf_truncate(&merged, strcspn(ch_strbuf_text(&merged), "\n") + 1);
    size_t name_length = strcspn(ch_strbuf_text(&merged), ":") + 1;
    ch_strvec_split(&lines, ch_strbuf_text(&from_image), "\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        if (strncmp(line, ch_strbuf_text(&merged), name_length) != 0)
            ch_strbuf_printf(&merged, "%s\n", line);
    return ch_write_below(into, file, merged.data, merged.length, 0644, false, err);
}

static bool has_real_folder(const char *root, const char *relative)
{
    ch_error ignored;
    CH_AUTO_FD int fd = ch_open_below(root, relative, O_RDONLY | O_DIRECTORY, 0, &ignored);
    return fd >= 0;
}

/* Writes the account files and the sudo symlink below `into`, and adds their paths to `names`. */
static int write_additions(const ch_host *host, const ch_plan *plan, const stored_image *image,
                           const char *into, ch_strvec *names, ch_error *err)
{
    if (!has_real_folder(image->root, "etc"))
        return ch_fail(err, "the image has no folder /etc; choose another with --image");
    if (ch_make_folders(into, 0755, err) < 0)
        return -1;
    CH_EACH_STRING (file, account_files) {
        const ch_mount *mount = account_mount(host, plan, file);
        if (mount && write_accounts(mount, image->root, file, into, err) < 0)
            return -1;
        if (mount)
            ch_strvec_pushf(names, "./%s", file);
    }
    CH_AUTO char *path = ch_path_join(into, SUDO_SYMLINK);
    CH_AUTO char *folder = ch_path_parent(path);
    if (has_real_folder(image->root, "usr/local/bin") && ch_make_folders(folder, 0755, err) == 0 &&
        symlink(SUDO_PROGRAM, path) == 0)
        ch_strvec_push(names, "./" SUDO_SYMLINK);
    return 0;
}

static char *find_program(const char *name, ch_error *err)
{
    char *program = ch_find_program(name);
    if (!program)
        (void)ch_fail(err, "%s is not on the PATH; install it", name);
    return program;
}

/* ---- An overlay ------------------------------------------------------------------------------ */

int files_by_overlay(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err)
{
    const ch_image *old = CH_FIRST(ch_image, host, plan);
    ch_image new = *old;
    new.changes = host->keep(host, "%s/image-changes", host->place(plan)->folder);
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (write_additions(host, plan, image, new.changes, &names, err) < 0)
        return -1;
    remove_account_mounts(host, plan);
    return host->replace(host, plan, &old->entry, &new.entry, err);
}

/* ---- An imported image ----------------------------------------------------------------------- */

static void add_tar_arguments(const ch_engine *engine, const char *root, const char *additions,
                              const ch_strvec *names, ch_strvec *argv)
{
    ch_strvec_push(argv, "--create", "--file=-", "--numeric-owner", "--xattrs",
                   "--xattrs-include=user.*", "--anchored");
    ch_strvec_pushf(argv, "--owner=+%lu", engine->user_is_root ? 0UL : (unsigned long)getuid());
    ch_strvec_pushf(argv, "--group=+%lu", engine->user_is_root ? 0UL : (unsigned long)getgid());
    /* An exclusion applies only to the names that follow it. */
    ch_strvec_push(argv, "--directory", additions);
    ch_strvec_extend(argv, ch_strvec_list(names));
    CH_EACH_STRING (name, ch_strvec_list(names))
        ch_strvec_pushf(argv, "--exclude=%s", name);
    ch_strvec_push(argv, "--directory", root, ".");
}

static int import(const ch_host *host, const ch_plan *plan, const stored_image *image,
                  const char *reference, ch_error *err)
{
    const ch_engine *engine;
    CH_AUTO char *tar = find_program("tar", err);
    CH_AUTO char *additions = ch_path_join(host->place(plan)->folder, "image-additions");
    CH_AUTO_STRVEC ch_strvec names = {0}, packing = {0}, importing = {0};
    if (!tar || host->describe_engine(host, &engine, err) < 0 ||
        write_additions(host, plan, image, additions, &names, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "preparing the image for --sudo, which is needed only once");
    ch_strvec_push(&packing, tar);
    add_tar_arguments(engine, image->root, additions, &names, &packing);
    ch_strvec_extend(&importing, engine->cli);
    ch_strvec_push(&importing, "import", "-", reference);

    /* Use a file and not a pipe. If tar failed halfway, the engine could otherwise import the
     * incomplete archive as an image. */
    CH_AUTO_FD int packed =
        ch_open_below(host->place(plan)->folder, "image.tar", O_RDWR | O_CREAT, 0600, err);
    CH_AUTO char *path = ch_path_join(host->place(plan)->folder, "image.tar");
    (void)unlink(path);
    const ch_process pack = {.argv = ch_strvec_list(&packing),
                             .env = CH_LIST("TAR_OPTIONS"),
                             .out = CH_FD(packed),
                             .tied = true};
    const ch_process load = {.argv = ch_strvec_list(&importing), .in = CH_FD(packed), .tied = true};
    if (packed < 0 || ch_run(&pack, 0, NULL, err) != 0 || lseek(packed, 0, SEEK_SET) < 0 ||
        ch_run(&load, 0, NULL, err) != 0)
        return -1;
    if (ch_setting_on(host, "image.cleanup"))
        host->prune_images(host, IMPORTED_REPOSITORY, reference, DAYS_TO_KEEP);
    return 0;
}

static bool plan_sets(const ch_host *host, const ch_plan *plan, const char *name)
{
    CH_EACH (ch_variable, variable, host, plan)
        if (variable->join == CH_JOIN_REPLACE && ch_equal(variable->name, name))
            return true;
    return false;
}

/* Importing a tar archive loses the image's environment variables, so add them to the plan. */
static int add_environment(const ch_host *host, ch_plan *plan, const stored_image *image,
                           ch_error *err)
{
    CH_EACH_STRING (assignment, ch_strvec_list(&image->environment)) {
        CH_AUTO char *name = ch_copy_n(assignment, strcspn(assignment, "="));
        if (!plan_sets(host, plan, name) &&
            ch_add_variable(host, plan, name, assignment + strlen(name) + 1, err) < 0)
            return -1;
    }
    return 0;
}

int files_by_import(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err)
{
    const ch_image *old = CH_FIRST(ch_image, host, plan);
    const ch_image_facts *facts;
    ch_image new = *old;
    new.entry.role = CH_ROLE_DERIVED;
    new.reference = host->keep(host, IMPORTED_REPOSITORY ":%.32s-%lu-%lu", image->id,
                               (unsigned long)getuid(), (unsigned long)getgid());
    if (host->inspect_image(host, new.reference, &facts, err) < 0 ||
        (!facts->id && import(host, plan, image, new.reference, err) < 0) ||
        add_environment(host, plan, image, err) < 0)
        return -1;
    remove_account_mounts(host, plan);
    return host->replace(host, plan, &old->entry, &new.entry, err);
}

/* ---- A lasting copy -------------------------------------------------------------------------- */

/* Copies to FOLDER.partial and then renames it, so an interrupted copy is never used. */
static int make_copy(const ch_host *host, const ch_plan *plan, const stored_image *image,
                     const char *folder, ch_error *err)
{
    CH_AUTO char *cp = find_program("cp", err);
    CH_AUTO char *partial = ch_format("%s.partial", folder);
    CH_AUTO char *root = ch_path_join(partial, "root");
    CH_AUTO_STRVEC ch_strvec names = {0};
    host->say(host, CH_LEVEL_INFO, "copying the image for --sudo, once for this sandbox");
    const ch_process copy = {.argv = CH_LIST(cp, "--archive", "--reflink=auto", image->root, root),
                             .tied = true};
    if (!cp || ch_remove_tree(partial, err) < 0 || ch_make_folders(partial, 0700, err) < 0 ||
        ch_run(&copy, 0, NULL, err) != 0 ||
        write_additions(host, plan, image, root, &names, err) < 0 ||
        ch_write_below(partial, "image", image->id, strlen(image->id), 0600, false, err) < 0)
        return -1;
    return rename(partial, folder) < 0 ? ch_fail_errno(err, "cannot make %s", folder) : 0;
}

/* The runtime mounts its own files on these paths. An earlier run may have left symlinks there, so
 * replace each with an empty file. */
static int reset_mount_points(const char *root, ch_error *err)
{
    CH_EACH_STRING (file, CH_LIST("etc/hosts", "etc/hostname", "etc/resolv.conf")) {
        CH_AUTO char *path = ch_path_join(root, file);
        if (ch_remove_tree(path, err) < 0 ||
            ch_write_below(root, file, "", 0, 0644, false, err) < 0)
            return -1;
    }
    return 0;
}

static int mount_copy(const ch_host *host, ch_plan *plan, const char *root, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(root, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        const char *target = folder + strlen(root);
        if (!ch_list_has(CH_LIST("/dev", "/proc", "/run", "/sys", "/tmp"), target) &&
            !ch_mount_holding(host, plan, target) &&
            CH_ADD(host, plan, err, ch_mount, .entry.role = "image-copy", .source = folder,
                   .target = target, .access = CH_ACCESS_READ_WRITE,
                   .protection = CH_PROTECTION_NONE) < 0)
            return -1;
    }
    return 0;
}

int files_by_copy(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err)
{
    const ch_place *place = host->place(plan);
    CH_AUTO char *folder = ch_path_join(place->lasting, SUDO_LASTING_FOLDER);
    CH_AUTO char *root = ch_path_join(folder, "root");
    CH_AUTO_STRBUF ch_strbuf copied = {0};
    if ((!ch_exists(folder) && make_copy(host, plan, image, folder, err) < 0) ||
        ch_read_below(folder, "image", ACCOUNTS_LIMIT, &copied, err) < 0)
        return -1;
    if (!ch_equal(copied.data, image->id))
        host->say(
            host, CH_LEVEL_WARNING,
            "the image has changed, but %s keeps the files that it started with, and what was "
            "installed; --remove-sandbox %s starts afresh",
            place->name, place->name);
    remove_account_mounts(host, plan);
    return reset_mount_points(root, err) < 0 ? -1 : mount_copy(host, plan, root, err);
}
