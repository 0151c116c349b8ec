#include "sources.h"

#include "base/paths.h"
#include "ini_text.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

struct list sources;

/* The original .NET copilot_here saved tool.conf in a folder named cli_mate, so that is searched
 * too. */
static const char moved_file[] = "tool.conf";
static const char old_folder[] = "cli_mate";

static struct source *new_source(const struct declared_file *file, ch_layer layer,
                                 const char *folder, const char *base)
{
    struct source *source = keep_alloc(sizeof *source);
    source->public.path = keep_own(ch_path_join(folder, file->file.name));
    source->public.layer = layer;
    source->public.base = base;
    source->file = file;
    source->approved = !source_is_from_project(source);
    return source;
}

struct source *sources_locate(const struct declared_file *file, ch_layer layer)
{
    bool local = layer == CH_LAYER_LOCAL;
    bool moved = ch_equal(file->file.name, moved_file);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_push(&folders, local ? paths.local : paths.global);
    if (local && moved)
        ch_strvec_pushf(&folders, "%s/.%s", paths.current, old_folder);
    CH_EACH_STRING (home, local ? NULL : paths_config_homes()) {
        ch_strvec_pushf(&folders, "%s/" PACKAGE, home);
        if (moved)
            ch_strvec_pushf(&folders, "%s/%s", home, old_folder);
    }
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        if (ch_exists(keep("%s/%s", folder, file->file.name)))
            return new_source(file, layer, folder, paths.current);
    return new_source(file, layer, folders.items[0], paths.current);
}

/* A project controls its symlinks, and could use one to make us read a private key or overwrite a
 * shell profile. So a symlink may lead only to a file of the same name in the same work tree. */
static int check_symlink(const struct source *source, const char **root, const char **relative,
                         ch_error *err)
{
    const char *real = keep_own(ch_path_resolve(source->public.path));
    *root = source->public.base;
    if (!ch_equal(real, source->public.path))
        *root = paths_project_of(*root);
    *relative = ch_path_below(real, *root);
    if (*relative && ch_equal(ch_path_name(real), source->file->file.name) &&
        (*root == source->public.base || !ch_path_below(paths.home, *root)))
        return 0;
    return ch_fail(err,
                   "%s leads to %s, but a link in a project's settings must lead to a file of the "
                   "same name in that project; copy the file instead",
                   paths_short(source->public.path), real);
}

static void take_bytes(struct source *source, const ch_strbuf *bytes)
{
    source->digest = keep_own(ch_digest(bytes->data, bytes->length));
    source->crlf = strstr(bytes->data, "\r\n") != NULL;
}

int sources_read(struct source *source, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    const char *root;
    const char *relative;
    int found;
    if (!source_is_from_project(source))
        found = ini_read_bytes(source->public.path, &bytes, err);
    else if (!ch_exists(source->public.path) && errno != EACCES)
        found = 0;
    else if ((found = check_symlink(source, &root, &relative, err)) == 0)
        found = ch_read_below(root, relative, SETTINGS_FILE_LIMIT, &bytes, err);
    if (found <= 0)
        return found;
    take_bytes(source, &bytes);
    if (ch_clean_text(&bytes, err) < 0)
        return ch_fail_within(err, "%s", paths_short(source->public.path));
    source->public.text = keep_copy(bytes.data);
    return 0;
}

static bool is_symlink(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static int remove_below(const char *root, const char *relative, ch_error *err)
{
    const char *name = ch_path_name(relative);
    CH_AUTO char *parent = ch_copy_n(relative, (size_t)(name - relative));
    CH_AUTO_FD int folder = ch_open_below(root, parent, O_RDONLY | O_DIRECTORY, 0, err);
    if ((folder < 0 || unlinkat(folder, name, 0) < 0) && errno != ENOENT)
        return ch_fail_errno(err, "cannot remove %s/%s", root, relative);
    return 0;
}

int sources_write(struct source *source, const char *text, ch_error *err)
{
    const char *path = source->public.path;
    const char *real = keep_own(ch_path_resolve(path));
    const char *root = keep_own(ch_path_parent(real));
    const char *relative = ch_path_name(real);
    if (source_is_from_project(source) ? check_symlink(source, &root, &relative, err) < 0
                                       : ch_make_folders(root, 0777, err) < 0)
        return -1;
    if (!text && is_symlink(path))
        text = ""; /* keep the symlink, and empty its target */
    source->public.text = keep_copy(text);
    source->digest = NULL;
    if (!text)
        return remove_below(root, relative, err);
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    ch_strbuf_puts(&bytes, "");
    for (const char *at = text; *at; at++) {
        if (*at == '\n' && source->crlf)
            ch_strbuf_puts(&bytes, "\r");
        ch_strbuf_add(&bytes, at, 1);
    }
    if (bytes.length > SETTINGS_FILE_LIMIT)
        return ch_fail(err, "%s would pass the limit of %d bytes", path, SETTINGS_FILE_LIMIT);
    take_bytes(source, &bytes);
    return ch_write_below(root, relative, bytes.data, bytes.length, 0666, true, err);
}

static void load(struct source *source)
{
    ch_error err;
    if (sources_read(source, &err) < 0)
        source->problem = keep_copy(err.message);
    list_add(&sources, source);
}

/* Loads the inherited settings of every parent folder. It does not stop at the repository's top,
 * since a sandbox can make any folder look like one. Outside the project it ignores settings that
 * another user owns, as could happen in /tmp. */
static void load_parents(const char *folder)
{
    if (ch_equal(folder, "/"))
        return;
    const char *parent = keep_own(ch_path_parent(folder));
    load_parents(parent);
    const char *settings = keep_own(ch_path_join(parent, LOCAL_FOLDER));
    struct stat status;
    bool present =
        lstat(settings, &status) == 0 &&
        (status.st_uid == getuid() || status.st_uid == 0 || ch_path_below(parent, paths.project));
    EACH (const struct declared_file, file, &declared_files) {
        if (!(file->file.flags & CH_FILE_INHERITED))
            continue;
        struct source *source = new_source(file, CH_LAYER_PARENT, settings, parent);
        if (present)
            load(source);
        else
            list_add(&sources, source);
    }
}

void sources_load(void)
{
    sources = (struct list){0};
    load(new_source(tables_file(CONFIG_FILE), CH_LAYER_SYSTEM, paths.system, paths.current));
    EACH (const struct declared_file, file, &declared_files)
        load(sources_locate(file, CH_LAYER_GLOBAL));
    load_parents(paths.current);
    EACH (const struct declared_file, file, &declared_files)
        load(sources_locate(file, CH_LAYER_LOCAL));
}

int sources_check(ch_error *err)
{
    EACH (const struct source, source, &sources)
        if (source->problem)
            return ch_fail(err, "%s", source->problem);
    return 0;
}
