#include "common/clone/project.h"

#include "common/git/command.h"
#include "common/git/repository.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sha2.h>

#define HEADS "refs/heads/"

enum {
    MOST_NAMES = 1000 /* the highest number that is tried in NAME-2, NAME-3 and so on */
};

int project_git(const branch *item, const char *const *arguments, int input, ch_strbuf *output,
                ch_error *err)
{
    const git_command command = {
        .arguments = arguments, .git_dir = item->repository, .in = CH_FD(input)};
    return git_run(&command, output, err);
}

int scratch_file(const branch *item, const char *text, ch_error *err)
{
    CH_AUTO char *mark = ch_random_hex(12);
    CH_AUTO char *path = ch_format("%s/file-%s", item->folder, mark);
    CH_AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || unlink(path) < 0 || ch_write_all(fd, text, strlen(text)) < 0 ||
        lseek(fd, 0, SEEK_SET) < 0)
        return ch_fail_errno(err, "cannot write in %s", item->folder);
    return ch_take_fd(&fd);
}

int copy_content(int in, int out, char **digest)
{
    static uint8_t chunk[1 << 17];
    SHA2_CTX sum;
    SHA256Init(&sum);
    for (ssize_t got; (got = read(in, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0 || ch_write_all(out, chunk, (size_t)got) < 0)
            return -1;
        if (digest)
            SHA256Update(&sum, chunk, (size_t)got);
    }
    if (digest)
        *digest = SHA256End(&sum, ch_alloc(SHA256_DIGEST_STRING_LENGTH));
    return 0;
}

/* Fails for a symlink. Otherwise returns 1 for a folder, and 0 for anything else. */
static int check_no_link(const char *path, ch_error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : ch_fail_errno(err, "cannot inspect %s", path);
    if (S_ISLNK(status.st_mode))
        return ch_fail(err,
                       "%s is a link, which could lead git to your other files; remove it, or "
                       "use a plain `git clone` of the project",
                       path);
    return S_ISDIR(status.st_mode);
}

/* Folders of loose objects are not searched. They hold many files, and a symlink there helps only
 * someone who already knows the object's ID. */
static bool holds_loose_objects(const branch *item, const char *folder)
{
    const char *rest = ch_skip_prefix(ch_path_below(folder, item->repository), "objects/");
    return rest && strlen(rest) == 2;
}

int project_check(const branch *item, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec paths = {0};
    CH_EACH_STRING (name, CH_LIST("objects", "refs", "packed-refs", "reftable", "logs"))
        ch_strvec_adopt(&paths, ch_path_join(item->repository, name));
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        CH_AUTO_STRVEC ch_strvec names = {0};
        int folder = check_no_link(path, err);
        if (folder < 0 ||
            (folder && !holds_loose_objects(item, path) && ch_list_folder(path, &names, err) < 0))
            return -1;
        CH_EACH_STRING (name, ch_strvec_list(&names))
            ch_strvec_adopt(&paths, ch_path_join(path, name));
    }
    CH_AUTO char *alternates = ch_path_join(item->repository, "objects/info/alternates");
    struct stat status;
    if (lstat(alternates, &status) == 0 && (status.st_size || !S_ISREG(status.st_mode)))
        return ch_fail(err,
                       "%s borrows from another repository, which the agent could then read; if "
                       "you set that up, run `git repack -a -d`, then remove that file",
                       alternates);
    return 0;
}

int project_refs(const branch *item, ch_strvec *refs, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    if (project_git(item,
                    CH_LIST("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads",
                            "refs/remotes", "refs/tags"),
                    -1, &output, err) != 0)
        return ch_fail_within(err, "cannot list the branches in %s", item->repository);
    ch_strvec_split(refs, ch_strbuf_text(&output), "\n");
    return 0;
}

static const char *branch_in(const char *line)
{
    return ch_skip_prefix(line + strcspn(line, " "), " " HEADS);
}

char *commit_of_branch(const ch_strvec *refs, const char *name)
{
    CH_EACH_STRING (line, ch_strvec_list(refs))
        if (ch_equal(branch_in(line), name))
            return ch_copy_n(line, strcspn(line, " "));
    return NULL;
}

static bool is_below(const char *name, const char *parent)
{
    const char *rest = ch_skip_prefix(name, parent);
    return rest && *rest == '/';
}

const char *clashing_branch(const ch_strvec *refs, const char *name)
{
    CH_EACH_STRING (line, ch_strvec_list(refs)) {
        const char *other = branch_in(line);
        if (other && (is_below(other, name) || is_below(name, other)))
            return other;
    }
    return NULL;
}

int project_shared_commits(const ch_host *host, const branch *item, ch_strbuf *commits,
                           ch_error *err)
{
    const char *known = record_get(host, item, RECORD_KNOWN);
    CH_AUTO_FD int input = scratch_file(item, known ? known : "", err);
    if (input < 0)
        return -1;
    if (project_git(item, CH_LIST("rev-list", "--no-walk", "--ignore-missing", "--stdin"), input,
                    commits, err) != 0)
        return ch_fail_within(err, "cannot read the repository %s", item->repository);
    return 0;
}

int project_is_original(const ch_host *host, const branch *item, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf shared = {0};
    if (record_get(host, item, RECORD_EARLIER))
        return 0;
    if (project_shared_commits(host, item, &shared, err) < 0)
        return -1;
    return shared.length || !record_get(host, item, RECORD_KNOWN);
}

/* A partial clone keeps a .promisor file beside each pack that it fetched. */
static bool is_partial(const branch *item)
{
    CH_AUTO char *folder = ch_path_join(item->repository, "objects/pack");
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    (void)ch_list_folder(folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        if (ch_has_suffix(name, ".promisor"))
            return true;
    return false;
}

bool project_reaches(const branch *item, const char *commit)
{
    CH_AUTO_STRBUF ch_strbuf beyond = {0};
    ch_error missing;
    return project_git(item, CH_LIST("rev-list", "-1", commit, "--not", "--all"), -1, &beyond,
                       &missing) == 0 &&
           !beyond.length;
}

bool project_is_ancestor(const branch *item, const char *older, const char *newer)
{
    ch_error unrelated;
    return project_git(item, CH_LIST("merge-base", "--is-ancestor", older, newer), -1, NULL,
                       &unrelated) == 0;
}

/* Whether the branch is checked out, being rebased or being bisected in any work tree. */
static bool is_in_use(const branch *item, const char *name)
{
    CH_AUTO char *ref = ch_format(HEADS "%s", name);
    CH_AUTO_STRVEC ch_strvec git_dirs = {0};
    ch_strvec_push(&git_dirs, item->repository);
    git_list_worktrees(item->repository, &git_dirs);
    CH_EACH_STRING (git_dir, ch_strvec_list(&git_dirs)) {
        /* HEAD is asked of git, since a reftable does not keep it in the file of that name. */
        const git_command command = {.arguments = CH_LIST("symbolic-ref", "--quiet", "HEAD"),
                                     .git_dir = git_dir};
        CH_AUTO_STRBUF ch_strbuf head = {0};
        ch_error detached;
        if (git_run(&command, &head, &detached) == 0 && head.data &&
            ch_equal(ch_trim(head.data), ref))
            return true;
        CH_EACH_STRING (
            file, CH_LIST("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")) {
            CH_AUTO char *line = git_read_line(git_dir, file);
            if (ch_equal(line, ref) || ch_equal(line, name))
                return true;
        }
    }
    return false;
}

/* Gives 1 if the branch now holds the commit, 0 if it cannot, or -1. Only a branch that is `ours`
 * is moved, and only forward. */
static int try_branch(const branch *item, const ch_strvec *refs, const char *name, bool ours,
                      const char *commit, ch_error *err)
{
    CH_AUTO char *old = commit_of_branch(refs, name);
    if (ch_equal(old, commit) || (old && ours && project_is_ancestor(item, commit, old)))
        return 1;
    if ((old && !(ours && project_is_ancestor(item, old, commit))) || clashing_branch(refs, name) ||
        is_in_use(item, name))
        return 0;
    CH_AUTO char *ref = ch_format(HEADS "%s", name);
    if (project_git(item,
                    CH_LIST("update-ref", "--no-deref", "-m", "copilot_here --branch", ref, commit,
                            old ? old : ""),
                    -1, NULL, err) != 0)
        return ch_fail_within(err, "cannot set the branch %s", name);
    return 1;
}

/* Tries the name that was asked for, then the one used last time, then NAME-2 and so on. */
static int find_branch(const ch_host *host, const branch *item, const char *commit,
                       const char **name, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec refs = {0};
    if (project_refs(item, &refs, err) < 0)
        return -1;
    CH_EACH_STRING (ours, CH_LIST(item->name, record_get(host, item, RECORD_TARGET))) {
        int taken = try_branch(item, &refs, *name = ours, true, commit, err);
        if (taken)
            return taken < 0 ? -1 : 0;
    }
    CH_AUTO char *stem = ch_copy(item->name);
    if (clashing_branch(&refs, stem))
        for (char *slash = strchr(stem, '/'); slash; slash = strchr(slash, '/'))
            *slash = '-';
    for (int number = 2; number <= MOST_NAMES; number++) {
        *name = host->keep(host, "%s-%d", stem, number);
        int taken = try_branch(item, &refs, *name, false, commit, err);
        if (taken)
            return taken < 0 ? -1 : 0;
    }
    return ch_fail(err, "the names up to %s are taken; delete some of those branches", *name);
}

int project_receive(const ch_host *host, const branch *item, int pack, const char *commit,
                    ch_error *err)
{
    if (project_check(item, err) < 0)
        return -1;
    /* The pack is hostile: --strict refuses broken objects and paths such as ".git". So does
     * --fsck-objects, which lets a partial clone's trees name files that it never fetched. */
    const char *check = is_partial(item) ? "--fsck-objects" : "--strict";
    if (project_git(item, CH_LIST("index-pack", "--stdin", check), pack, NULL, err) != 0 ||
        project_git(item,
                    CH_LIST("rev-list", "--objects", "--quiet", "--missing=allow-promisor", commit,
                            "--not", "--all"),
                    -1, NULL, err) != 0)
        return ch_fail_within(err, "git refused them");
    const char *name = NULL;
    if (find_branch(host, item, commit, &name, err) < 0 ||
        record_set(item, RECORD_TARGET, name, err) < 0 || record_tip(host, item, commit, err) < 0)
        return -1;
    if (ch_equal(name, item->name))
        host->say(host, CH_LEVEL_INFO, "the commits are on the branch %s (%.12s)", name, commit);
    else
        host->say(host, CH_LEVEL_INFO,
                  "the commits are on the branch %s (%.12s), since %s is checked out or has other "
                  "commits",
                  name, commit, item->name);
    return 0;
}
