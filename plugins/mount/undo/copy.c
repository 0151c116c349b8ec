/* Mounts private copies in place of the user's folders. With --review, the project is copied. If
 * the runtime cannot bind the host's folders, every writable mount is copied, and without --review
 * the changes are then applied at exit. */
#include "common/clone/clone.h"
#include "common/clone/project.h"
#include "common/git/command.h"
#include "common/tree/hidden.h"
#include "common/tree/mounts.h"
#include "mount/undo/undo.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* ---- The plan -------------------------------------------------------------------------------- */

/* `asked` is the value of --review, or NULL without that flag. */
static const char *choose_name(const ch_host *host, const ch_value *asked)
{
    if (asked && *asked->text)
        return asked->text;
    if (host->request->sandbox)
        return host->keep(host, "in-%s", host->request->sandbox);
    CH_AUTO char *random = ch_random_hex(8);
    return asked ? "review" : host->keep(host, "run-%s", random);
}

static int replace_by_copy(const ch_host *host, ch_plan *plan, const ch_mount *mount,
                           const char *root, const char *target, ch_error *err)
{
    undo_state *state = host->state;
    ch_mount copy = *mount;
    CH_AUTO char *id = ch_folder_id(root);
    copy.source = state->roots.count ? host->keep(host, "%s/mounts/%s", state->review.folder, id)
                                     : host->keep(host, "%s/tree", state->review.folder);
    copy.target = target;
    copy.stands_for = root;
    copy.protection = CH_PROTECTION_COPY;
    if (!review_exists(&state->review))
        copy.entry.flags |= CH_ENTRY_PENDING;
    ch_strvec_push(&state->roots, root);
    ch_strvec_push(&state->copies, copy.source);
    return host->replace(host, plan, &mount->entry, &copy.entry, err);
}

static int add_plan_note(const ch_host *host, ch_plan *plan, const ch_value *asked, ch_error *err)
{
    const undo_state *state = host->state;
    return CH_ADD(host, plan, err, ch_note, CH_FROM(asked),
                  .text =
                      review_exists(&state->review)
                          ? "review: the private copy as the last run left it; --discard drops it"
                          : "review: a private copy; the project stays as it is until --apply");
}

int copy_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    undo_state *state = host->state;
    const ch_value *asked = host->value(host, "review.name");
    const ch_mount *workspace = (const void *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (asked && (!workspace || workspace->stands_for))
        return ch_fail(
            err, "--review needs the live project, but %s has replaced it; use one of the two",
            workspace ? workspace->entry.origin : "a plugin");
    if (!asked && !host->copies_files(host))
        return 0;
    state->waits_for_apply = asked;
    state->review = review_named(host, store_for_run(host), choose_name(host, asked));
    ch_strvec_free(&state->roots);
    ch_strvec_free(&state->copies);
    git_repository_free(&state->project);
    /* There is nothing to copy if the workspace is read-only, or is already another plugin's
     * copy. */
    if (!workspace || workspace->stands_for || workspace->access != CH_ACCESS_READ_WRITE)
        return 0;
    ch_error unusable; /* on an error, the copy is made without a repository */
    /* A repository that contains the home folder is ignored, or the whole home would be copied. */
    if (git_repository_find(host->paths->current, &state->project, &unusable) <= 0 ||
        ch_path_below(host->paths->home, state->project.work_tree))
        git_repository_free(&state->project);
    const char *top = state->project.work_tree ? state->project.work_tree : host->paths->current;
    if (replace_by_copy(host, plan, workspace, top, host->sandbox_path(host, top), err) < 0)
        return -1;
    return asked ? add_plan_note(host, plan, asked, err) : 0;
}

static int check_no_overlap(const undo_state *state, const ch_mount *mount, ch_error *err)
{
    CH_EACH_STRING (root, ch_strvec_list(&state->roots))
        if (ch_path_below(mount->source, root) || ch_path_below(root, mount->source))
            return ch_fail(err,
                           "%s mounts %s read-write, which would get round the private copy of %s; "
                           "leave that mount out, or make it read-only",
                           mount->entry.origin, mount->source, root);
    return 0;
}

int copy_adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    undo_state *state = host->state;
    if (!state->review.name)
        return 0;
    CH_EACH (ch_mount, mount, host, plan) {
        if (!tree_is_live(mount) || mount->access != CH_ACCESS_READ_WRITE ||
            mount->travel == CH_TRAVEL_COPY_IN)
            continue;
        if (check_no_overlap(state, mount, err) < 0)
            return -1;
        if (!host->copies_files(host))
            continue;
        if (!ch_is_folder(mount->source))
            return ch_fail(err,
                           "this runtime cannot bring back changes to the single file %s; "
                           "mount its folder, or mount it read-only",
                           mount->source);
        if (replace_by_copy(host, plan, mount, mount->source, mount->target, err) < 0)
            return -1;
    }
    if (!state->roots.count)
        state->review.name = NULL;
    return 0;
}

/* ---- Making the copy ------------------------------------------------------------------------- */

static bool has_a_commit(const git_repository *project)
{
    const git_command command = {.arguments =
                                     CH_LIST("rev-parse", "--verify", "--quiet", "HEAD^{commit}"),
                                 .git_dir = project->git_dir};
    ch_error none;
    return git_run(&command, NULL, &none) != 1;
}

/* Removes everything but .git from a new clone. clone_make() may have put ignored files there that
 * git hooks need, and they would be in the way when the helper copies the project. */
static int empty_work_tree(const char *tree, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(tree, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(tree, name);
        if (!ch_equal(name, ".git") && ch_remove_tree(path, err) < 0)
            return -1;
    }
    return 0;
}

/* Clones the project's repository into the copy. The clone's branch gets a name that the project
 * does not use yet, so that it starts at the project's HEAD and not at an existing branch. */
static int make_clone(const ch_host *host, const ch_strvec *hidden, ch_error *err)
{
    const undo_state *state = host->state;
    branch clone = {.name = state->review.name,
                    .repository = state->project.common_dir,
                    .folder = state->review.folder,
                    .tree = state->copies.items[0]};
    CH_AUTO_STRVEC ch_strvec refs = {0};
    if (project_check(&clone, err) < 0 || project_refs(&clone, &refs, err) < 0)
        return -1;
    for (int number = 2;; number++) {
        CH_AUTO char *taken = commit_of_branch(&refs, clone.name);
        if (!taken && !clashing_branch(&refs, clone.name))
            break;
        clone.name = host->keep(host, "%s-%d", state->review.name, number);
    }
    const clone_options options = {.hidden = ch_strvec_list(hidden), .no_files = true};
    if (clone_make(host, &clone, &state->project, &refs, &options, err) < 0)
        return -1;
    return empty_work_tree(clone.tree, err);
}

/* Creates an empty file or folder in the copy for each hidden path. The guard plugin then hides it
 * as it would in the project, and git sees it as unchanged and not as deleted. */
static void add_empty_placeholders(const undo_state *state, const ch_strvec *hidden)
{
    CH_EACH_STRING (path, ch_strvec_list(hidden)) {
        for (size_t i = 0; i < state->roots.count; i++) {
            const char *rest = ch_path_below(path, state->roots.items[i]);
            bool folder = ch_is_folder(path);
            CH_AUTO char *with_slashes = ch_format("/%s/", rest ? rest : "");
            ch_error ignored; /* on an error, the copy simply lacks that path */
            if (!rest || !ch_exists(path) || strstr(with_slashes, "/.git/"))
                continue;
            int fd = ch_open_below(state->copies.items[i], rest,
                                   O_RDONLY | O_CREAT | (folder ? O_DIRECTORY : 0),
                                   folder ? 0700 : 0600, &ignored);
            ch_close(&fd);
        }
    }
}

static int list_hidden(const ch_host *host, const ch_plan *plan, ch_strvec *hidden, ch_error *err)
{
    CH_EACH_STRING (root, ch_strvec_list(&((undo_state *)host->state)->roots))
        if (tree_hidden_paths(host, plan, root, hidden, err) < 0)
            return -1;
    return 0;
}

static int make_copy(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const undo_state *state = host->state;
    const review *item = &state->review;
    CH_AUTO_STRVEC ch_strvec info = {0}, hidden = {0}, request = {0};
    bool cloned = state->project.work_tree && has_a_commit(&state->project);
    if (list_hidden(host, plan, &hidden, err) < 0 || review_remove(item, err) < 0 ||
        ch_make_folders(item->folder, 0700, err) < 0 ||
        (cloned && make_clone(host, &hidden, err) < 0))
        return -1;
    CH_EACH_STRING (copy, ch_strvec_list(&state->copies))
        if (ch_make_folders(copy, 0700, err) < 0)
            return -1;
    /* A random ID for this copy. The helper uses it to name its temporary files, and to recognise
     * an interrupted --apply of the same copy. */
    CH_AUTO char *token = ch_random_hex(12);
    fields_add(&info, "root", ch_strvec_list(&state->roots));
    fields_add(&info, "copy", ch_strvec_list(&state->copies));
    fields_add(&info, "hidden", ch_strvec_list(&hidden));
    fields_add(&info, "cloned", CH_LIST(cloned ? state->project.work_tree : NULL));
    add_hide_rules(host, plan, &info);
    ch_strvec_push(&info, "without_git=1");
    ch_strvec_pushf(&info, "token=%s", token);
    ch_strvec_pushf(&request, "review=%s", item->name);
    if (fields_write(item->folder, "info", &info, err) < 0 ||
        review_note_history(host, item, err) < 0 ||
        helper_run(host, "copy", item->store, &request, NULL, err) < 0)
        return -1;
    add_empty_placeholders(state, &hidden);
    return 0;
}

/* Records in the "info" file what this run hides and the copy's earlier runs did not. Each entry
 * has the form "added_rule=hide=PATTERN" or "added_rule=hidden=PATH". */
static int add_new_rules(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const review *item = &((undo_state *)host->state)->review;
    CH_AUTO_STRVEC ch_strvec info = {0}, hidden = {0}, rules = {0};
    if (fields_read(item->folder, "info", &info, err) < 0 ||
        list_hidden(host, plan, &hidden, err) < 0)
        return -1;
    fields_add(&rules, "hidden", ch_strvec_list(&hidden));
    add_hide_rules(host, plan, &rules);
    CH_EACH_STRING (rule, ch_strvec_list(&rules)) {
        CH_AUTO char *added = ch_format("added_rule=%s", rule);
        if (!ch_list_has(ch_strvec_list(&info), rule) && !ch_list_has(ch_strvec_list(&info), added))
            ch_strvec_push(&info, added);
    }
    return fields_write(item->folder, "info", &info, err);
}

static int update_from_project(const ch_host *host, ch_error *err)
{
    const review *item = &((undo_state *)host->state)->review;
    CH_AUTO_STRVEC ch_strvec request = {0};
    ch_strvec_pushf(&request, "review=%s", item->name);
    if (helper_run(host, "refresh", item->store, &request, NULL, err) < 0)
        return ch_fail_within(err, "cannot bring your changes into the private copy");
    return 0;
}

/* The copy is made this early so that every other plugin's `prepare` finds it. */
int copy_prefetch(const ch_host *host, ch_plan *plan, ch_error *err)
{
    undo_state *state = host->state;
    const review *item = &state->review;
    if (!item->name)
        return 0;
    state->review_lock = review_lock(item, err);
    if (state->review_lock < 0)
        return errno == EWOULDBLOCK ? ch_fail_adding(err, ", or make another with --review=NAME")
                                    : -1;
    state->has_review_lock = true;
    if (store_note_run(host, item->name, err) < 0 ||
        (review_exists(item) && add_new_rules(host, plan, err) < 0))
        return -1;
    if (!review_exists(item) && make_copy(host, plan, err) < 0) {
        ch_error ignored;
        (void)review_remove(item, &ignored);
        return ch_fail_within(err, "cannot make a private copy of the project");
    }
    CH_EACH_STRING (copy, ch_strvec_list(&state->copies))
        if (!ch_exists(copy))
            return ch_fail(err,
                           "the private copy \"%s\" was made with other mounts; --apply or "
                           "--discard it first",
                           item->name);
    return 0;
}

int copy_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const undo_state *state = host->state;
    if (!state->review.name)
        return 0;
    const ch_image *image = ch_image_of(host, plan);
    branch clone;
    if (review_clone(host, &state->review, &clone) &&
        record_set(&clone, RECORD_IMAGE, image ? image->reference : NULL, err) < 0)
        return -1;
    CH_EACH (ch_mount, mount, host, plan) {
        if (!(mount->entry.flags & CH_ENTRY_PENDING) ||
            !ch_list_has(ch_strvec_list(&state->copies), mount->source))
            continue;
        ch_mount ready = *mount;
        ready.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
        if (host->replace(host, plan, &mount->entry, &ready.entry, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_empty(const char *path)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    struct stat status;
    ch_error unreadable;
    if (lstat(path, &status) < 0)
        return true;
    return S_ISDIR(status.st_mode) ? ch_list_folder(path, &names, &unreadable) == 0 && !names.count
                                   : status.st_size == 0;
}

/* Adds a "mounted" field for each empty mount point in the copy, so that it does not count as a
 * change. One that is not empty may hold the work of an earlier run, and so still counts. */
static void add_mount_points(const ch_host *host, const ch_plan *plan, ch_strvec *fields)
{
    const undo_state *state = host->state;
    CH_EACH (ch_mount, mount, host, plan) {
        const ch_mount *holder;
        CH_AUTO char *point = tree_path_under(host, plan, mount, &holder);
        for (size_t i = 0;
             point && !ch_equal(mount->entry.role, CH_ROLE_PIN) && i < state->copies.count; i++) {
            const char *rest = ch_path_below(point, state->copies.items[i]);
            if (rest && *rest && is_empty(point))
                ch_strvec_pushf(fields, "mounted=%s/%s", state->roots.items[i], rest);
        }
    }
}

/* Records the facts of this run in the copy's "info" file: its mount points, whether it is on
 * another machine, and the folders where it may make changes. Also writes the REVIEW_NOTE. */
int copy_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const undo_state *state = host->state;
    const review *item = &state->review;
    const char *place = host->place(plan)->folder;
    CH_AUTO_STRVEC ch_strvec info = {0}, of_this_run = {0}, note = {0};
    if (!item->name)
        return 0;
    if (fields_read(item->folder, "info", &info, err) < 0)
        return -1;
    add_mount_points(host, plan, &of_this_run);
    if (host->copies_files(host))
        ch_strvec_pushf(&of_this_run, "remote_run=%s", place);
    fields_replace(&info, &of_this_run, CH_LIST("mounted", "remote_run"));
    CH_EACH_STRING (root, ch_strvec_list(&state->roots)) {
        bool holds_current = ch_equal(root, state->project.work_tree);
        CH_AUTO char *field = ch_format("writable=%s", holds_current ? host->paths->current : root);
        if (!ch_list_has(ch_strvec_list(&info), field))
            ch_strvec_push(&info, field);
    }
    ch_strvec_pushf(&note, "store=%s", item->store);
    ch_strvec_pushf(&note, "review=%s", item->name);
    const char *lasting = host->place(plan)->lasting;
    if ((!state->waits_for_apply && fields_write(place, REVIEW_NOTE, &note, err) < 0) ||
        (lasting && fields_write(lasting, REVIEW_NOTE, &note, err) < 0))
        return -1;
    return fields_write(item->folder, "info", &info, err);
}

int copy_before_command(const ch_host *host, ch_error *err)
{
    const undo_state *state = host->state;
    if (!state->review.name)
        return 0;
    if (store_note_run(host, state->review.name, err) < 0)
        return -1;
    return state->waits_for_apply ? 0 : update_from_project(host, err);
}

/* ---- Afterwards ------------------------------------------------------------------------------ */

static const review_choice everything = {&(const ch_strvec){0}};

static int announce_changes(const ch_host *host, const review *item, bool sandbox_ended,
                            ch_error *err)
{
    const char *summary = review_summary(host, item, err);
    if (!summary) {
        host->say(host, CH_LEVEL_WARNING,
                  "cannot count the changes in the private copy: %s\n"
                  "It is kept, and --show-changes tries again",
                  err->message);
        return 0;
    }
    if (!*summary)
        return sandbox_ended ? review_remove(item, err) : 0;
    host->say(host, CH_LEVEL_INFO,
              "the private copy \"%s\" holds %s; see --show-changes, then --apply or --discard",
              item->name, summary);
    return 0;
}

int copy_conclude(const ch_host *host, bool sandbox_ended, ch_error *err)
{
    const undo_state *state = host->state;
    if (!state->has_review_lock || !review_exists(&state->review))
        return 0;
    if (state->waits_for_apply)
        return announce_changes(host, &state->review, sandbox_ended, err);
    return review_apply(host, &state->review, &everything, sandbox_ended, err) < 0 ? -1 : 0;
}

/* Applies the changes of a run that was killed. It returns 0 even if that fails, so that later runs
 * do not retry: the copy is kept, and the user can run --apply. */
int copy_recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    review item;
    if (!review_from_note(host, dead->folder, &item))
        return 0;
    CH_AUTO_FD int lock = review_lock(&item, err);
    if (lock < 0 || review_apply(host, &item, &everything, !dead->name, err) < 0)
        host->say(host, CH_LEVEL_WARNING, "cannot apply the changes of an earlier run: %s",
                  err->message);
    return 0;
}
