/* Lists the paths that a sandbox could not write if the project were mounted directly, such as
 * git's hooks and config, so that --apply does not change them either. */
#include "common/git/programs.h"
#include "common/tree/search.h"
#include "mount/undo/undo.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

typedef struct protection {
    const ch_host *host;
    const char *root; /* the folder that is being searched */
    ch_strvec paths;  /* the protected paths found so far */
    ch_strvec *fields;
} protection;

/* Protects a repository that git_repository_find() rejected. The host's git may still accept it,
 * now or after a repair, and would then run the programs that its config names. */
static void protect_broken(protection *found, const char *work_tree, const char *dot_git)
{
    CH_AUTO char *pointed = git_pointer_target(work_tree);
    CH_AUTO char *git_dir = pointed ? CH_TAKE(pointed) : ch_path_resolve(dot_git);
    const git_repository repository = {.git_dir = git_dir, .common_dir = git_dir};
    ch_error unreadable;
    git_add_resolved(git_dir, &found->paths);
    if (git_list_protected(found->host->paths->home, ch_is_folder(git_dir) ? &repository : NULL,
                           work_tree, &found->paths, &unreadable) < 0)
        ch_strvec_pushf(found->fields, "unsearched=%s", work_tree);
}

/* Protects the git files of the work tree at `folder`. That includes a file named HEAD at its top,
 * which could make git treat the folder itself as a bare repository. */
static int protect_work_tree(protection *found, const char *folder, ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    CH_AUTO char *dot_git = ch_path_join(folder, ".git");
    ch_error broken;
    int usable = git_repository_find(folder, &repository, &broken);
    ch_strvec_adopt(&found->paths, ch_path_join(folder, "HEAD"));
    git_add_resolved(dot_git, &found->paths);
    if (usable < 0 && ch_exists(dot_git))
        protect_broken(found, folder, dot_git);
    return git_list_protected(found->host->paths->home, usable > 0 ? &repository : NULL,
                              usable > 0 ? repository.work_tree : folder, &found->paths, err);
}

static int on_finding(void *data, tree_finding finding, const char *path, CH_UNUSED size_t pattern,
                      ch_error *err)
{
    protection *found = data;
    CH_AUTO char *whole = ch_path_join(found->root, path);
    CH_AUTO char *folder = ch_path_parent(whole);
    if (finding == TREE_UNSEARCHED)
        ch_strvec_pushf(found->fields, "unsearched=%s", whole);
    return finding == TREE_MATCH ? protect_work_tree(found, folder, err) : 0;
}

static int protect_project(protection *found, const ch_strvec *info, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec roots = {0}, writable = {0};
    field_values(info, "root", &roots);
    field_values(info, "writable", &writable);
    CH_EACH_STRING (folder, ch_strvec_list(&writable)) {
        CH_AUTO char *settings = ch_path_join(folder, ch_path_name(found->host->paths->local));
        git_add_resolved(settings, &found->paths);
        if (protect_work_tree(found, folder, err) < 0)
            return -1;
    }
    CH_EACH_STRING (root, ch_strvec_list(&roots)) {
        const tree_search search = {root, "/", CH_LIST("/**/.git"), on_finding, found};
        found->root = root;
        if (tree_run_search(&search, err) < 0)
            return -1;
    }
    return 0;
}

/* Protects one of copilot_here's own paths, and `depth` levels below it. They are read-only in a
 * run too, and they may be symlinks into the project if that holds the user's dotfiles. */
static void protect_own_files(const char *path, int depth, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error no_folder;
    git_add_resolved(path, paths);
    if (depth > 0)
        (void)ch_list_folder(path, &names, &no_folder);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *inner = ch_path_join(path, name);
        protect_own_files(inner, depth - 1, paths);
    }
}

int protected_list(const ch_host *host, const ch_strvec *info, ch_strvec *fields, ch_error *err)
{
    const ch_paths *own = host->paths;
    protection found = {host, .fields = fields};
    CH_EACH_STRING (path, CH_LIST(own->program, own->libexec, own->data, own->cache))
        protect_own_files(path, 0, &found.paths);
    CH_EACH_STRING (folder, own->plugins)
        protect_own_files(folder, 1, &found.paths);
    protect_own_files(own->system, 2, &found.paths);
    protect_own_files(own->global, 2, &found.paths);
    int result = protect_project(&found, info, err);
    ch_strvec_sort(&found.paths);
    for (size_t i = 0; i < found.paths.count; i++)
        if (i == 0 || !ch_equal(found.paths.items[i - 1], found.paths.items[i]))
            ch_strvec_pushf(fields, "protected=%s", found.paths.items[i]);
    ch_strvec_free(&found.paths);
    return result;
}
