/* Copies the project's files into a build context, leaving out the hidden paths. */
#include "context.h"

#include "common/image/build.h"
#include "common/tree/hidden.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <dirent.h>
#include <limits.h>

#define BYTE_LIMIT (4ULL << 30)

enum {
    FILE_LIMIT = 500000,
    DEPTH_LIMIT = 100,
    IGNORE_LIMIT = 1 << 20
};

struct copy {
    const char *const *hidden;
    uint64_t bytes, files;
};

static int fail_too_large(ch_error *err)
{
    return ch_fail(err,
                   "the build's context has more than 4 GiB, %d files or %d levels; "
                   "give \"build\" a smaller \"context\"",
                   FILE_LIMIT, DEPTH_LIMIT);
}

/* Counts the bytes as it reads them, because a running sandbox can make the file grow. */
static int copy_bytes(struct copy *copy, int from, int to, const char *path, ch_error *err)
{
    char block[1 << 16];
    ssize_t length;
    while ((length = read(from, block, sizeof block)) > 0) {
        copy->bytes += (uint64_t)length;
        if (copy->bytes > BYTE_LIMIT)
            return fail_too_large(err);
        if (ch_write_all(to, block, (size_t)length) < 0)
            break;
    }
    return length == 0 ? 0 : ch_fail_errno(err, "cannot copy %s", path);
}

static int copy_folder(struct copy *copy, int from, const char *path, const char *into, int depth,
                       ch_error *err);

/* Opens each entry relative to its parent's descriptor, because a running sandbox could replace any
 * folder in the path with a symlink. */
static int copy_entry(struct copy *copy, int parent, const char *path, const char *into, int depth,
                      ch_error *err)
{
    const char *name = ch_path_name(path);
    char target[PATH_MAX] = "";
    struct stat status;
    if (readlinkat(parent, name, target, sizeof target - 1) > 0)
        return symlink(target, into) < 0 ? ch_fail_errno(err, "cannot copy %s", path) : 0;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return 0;
    CH_AUTO_FD int from = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (from < 0)
        return ch_fail_errno(err, "cannot read %s", path);
    if (S_ISDIR(status.st_mode))
        return copy_folder(copy, from, path, into, depth + 1, err);
    if ((uint64_t)status.st_size > BYTE_LIMIT - copy->bytes)
        return fail_too_large(err);
    CH_AUTO_FD int to = open(into, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0 || fchmod(to, status.st_mode & 0777) < 0)
        return ch_fail_errno(err, "cannot copy %s", path);
    return copy_bytes(copy, from, to, path, err);
}

static int copy_folder(struct copy *copy, int from, const char *path, const char *into, int depth,
                       ch_error *err)
{
    if (ch_make_folders(into, 0755, err) < 0)
        return -1;
    DIR *folder = fdopendir(fcntl(from, F_DUPFD_CLOEXEC, 0));
    if (!folder)
        return ch_fail_errno(err, "cannot read %s", path);
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(folder));) {
        CH_AUTO char *source = ch_path_join(path, entry->d_name);
        CH_AUTO char *destination = ch_path_join(into, entry->d_name);
        if (ch_list_has(CH_LIST(".", ".."), entry->d_name) || ch_path_in_any(source, copy->hidden))
            continue;
        if (++copy->files > FILE_LIMIT || depth > DEPTH_LIMIT)
            result = fail_too_large(err);
        else
            result = copy_entry(copy, from, source, destination, depth, err);
    }
    closedir(folder);
    return result;
}

int context_copy(const char *root, const char *relative, const char *const *hidden,
                 const char *into, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(root, relative);
    CH_AUTO_FD int from = ch_open_below(root, relative, O_RDONLY | O_DIRECTORY, 0, err);
    return from < 0 ? -1 : copy_folder(&(struct copy){.hidden = hidden}, from, path, into, 0, err);
}

int context_write_kept(const struct config *config, const char *folder, const char *into,
                       ch_error *err)
{
    for (const struct project_file *file = config->files; file; file = file->next) {
        const char *relative = ch_path_below(file->path, folder);
        if (relative && ch_write_below(into, relative, ch_strbuf_text(&file->content),
                                       file->content.length, file->mode, false, err) < 0)
            return -1;
    }
    return 0;
}

int context_list_hidden(const ch_host *host, const ch_plan *plan, const struct config *config,
                        ch_strvec *hidden, ch_error *err)
{
    const ch_paths *paths = host->paths;
    ch_strvec_push(hidden, paths->state, paths->runs, paths->cache, paths->global);
    if (tree_hidden_paths(host, plan, config->project, hidden, err) < 0)
        return -1;
    /* Skip the first file. It is devcontainer.json itself, which the build does not need. */
    for (const struct project_file *file = config->files->next; file; file = file->next)
        if (ch_path_in_any(file->path, ch_strvec_list(hidden)))
            return ch_fail(err, "the build needs %s, which is hidden from the sandbox", file->path);
    return 0;
}

void context_describe_hiding(const ch_host *host, const ch_plan *plan, ch_strbuf *inputs)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    CH_EACH (ch_hide, hide, host, plan)
        tree_hide_patterns(host, hide, &patterns);
    ch_strvec_sort(&patterns);
    CH_EACH_STRING (pattern, ch_strvec_list(&patterns))
        ch_strbuf_printf(inputs, "hide %zu %s\n", strlen(pattern), pattern);
}

bool context_is_read(const struct config *config)
{
    CH_EACH_STRING (instruction, ch_strvec_list(&config->instructions))
        if (build_arguments_of(instruction, "COPY") || build_arguments_of(instruction, "ADD"))
            return true;
    return false;
}

/* Adds exceptions to an ignore file, so that the engine does not leave out BUILD_OWN_FOLDER. The
 * engine reads the file on the host, so this fails if it is a symlink. */
static int rewrite_ignore_list(const char *context, const char *name, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_below(context, name, IGNORE_LIMIT, &text, err);
    ch_strbuf_puts(&text, "\n!" BUILD_OWN_FOLDER "\n!" BUILD_OWN_FOLDER "/**\n");
    return found <= 0 ? found
                      : ch_write_below(context, name, text.data, text.length, 0644, false, err);
}

int context_make(const struct config *config, const ch_strvec *hidden, const char *into,
                 ch_error *err)
{
    const char *project = config->project;
    CH_AUTO char *own = ch_path_join(into, BUILD_OWN_FOLDER);
    if (!context_is_read(config))
        return 0;
    if (context_copy(project, ch_path_below(config->context, project), ch_strvec_list(hidden), into,
                     err) < 0 ||
        ch_remove_tree(own, err) < 0 || rewrite_ignore_list(into, ".dockerignore", err) < 0)
        return -1;
    return rewrite_ignore_list(into, ".containerignore", err);
}
