/* The helper's commands for a private copy, which is called a review here. A review's folder has
 * two manifests: "base" is the state that the copy and the project last had in common, and "end" is
 * the latest scan of the copy. Its "info" file has the fields of scope.h, and a random ID in the
 * field "token". */
#include "common/report/places.h"
#include "mount/undo/helper/access.h"
#include "mount/undo/helper/commands.h"
#include "mount/undo/helper/messages.h"
#include "mount/undo/helper/screen.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>

typedef struct review {
    const char *name;
    char *folder;
    ch_strvec info;
    ch_strvec project_scope; /* `info`, with the rules for hiding that later runs have added */
    manifest base;
    scan_result end;
    change_set changes;
} review;

#define AUTO_REVIEW CH_CLEANUP(free_review)

static void free_review(review *item)
{
    free(item->folder);
    ch_strvec_free(&item->info);
    ch_strvec_free(&item->project_scope);
    changes_free(&item->changes);
    scan_result_free(&item->end);
    manifest_free(&item->base);
}

static int open_review(const store *s, review *item, ch_error *err)
{
    item->name = field_text(s->request, "review");
    item->folder = ch_format("%s/reviews/%s", s->folder, item->name);
    if (fields_read(item->folder, "info", &item->info, err) < 0)
        return -1;
    ch_strvec_extend(&item->project_scope, ch_strvec_list(&item->info));
    field_values(&item->info, "added_rule", &item->project_scope);
    return 0;
}

/* Makes a manifest with the same roots as `model`, but empty. Comparing it with `model` gives the
 * changes that create every file. The roots have mode 0, so their modes are copied too. */
static void make_empty(const manifest *model, manifest *empty)
{
    empty->top.count = model->top.count;
    empty->top.children = manifest_new_nodes(empty, model->top.count);
    for (size_t i = 0; i < model->top.count; i++)
        empty->top.children[i] = (node){.type = NODE_FOLDER, .name = model->top.children[i].name};
}

/* Fills a new private copy from the project, and saves the manifest "base". */
int reviews_copy(store *s, ch_error *err)
{
    AUTO_REVIEW review item = {0};
    AUTO_SCAN_RESULT scan_result project = {0};
    if (open_review(s, &item, err) < 0 || store_scan(s, &item.info, true, &project, err) < 0)
        return -1;
    AUTO_SCOPE scope copy;
    AUTO_MANIFEST manifest empty = {0};
    scope_read(&copy, &item.info, true);
    make_empty(&project.now, &empty);
    changes_find(&item.changes, &empty, &project.now);
    EACH_CHANGE (found, &item.changes)
        found->dropped = node_is(found->to, NODE_REPOSITORY);
    changes_compact(&item.changes);
    const char *token = field_text(&item.info, "token");
    AUTO_MERGE merge job = {&copy, &empty, token, .work = "copying the project"};
    if (merge_run(&job, &item.changes, err) < 0)
        return -1;
    if (job.failures.count || job.conflicts.count)
        return ch_fail(err, "cannot copy %s",
                       (job.failures.count ? job.failures : job.conflicts).items[0]);
    say_list(MESSAGE_WARNING, &job.left_out, "the private copy goes without these:");
    access_restore_modes();
    return store_save_scan(s, &project, item.folder, "base", err);
}

/* Refuses the changes at paths that only a later run in this copy hid. Such a path may hold an
 * earlier run's work. If the scan skipped it, the copy would look unchanged and be removed, so the
 * scan uses only the rules from when the copy was made. */
static void refuse_hidden_since(review *item)
{
    CH_AUTO_STRVEC ch_strvec rules = {0};
    AUTO_SCOPE scope added;
    field_values(&item->info, "added_rule", &rules);
    scope_read(&added, &rules, false);
    EACH_CHANGE (found, &item->changes)
        if (rules.count && scope_hides(&added, found->root, found->path))
            found->refusal = "hidden";
}

/* Scans the copy, and finds its changes. */
static int read_changes(store *s, review *item, ch_error *err)
{
    scan_result *end = &item->end;
    ch_error damaged; /* without the earlier manifest, the scan reads all files again */
    if (open_review(s, item, err) < 0)
        return -1;
    int found = manifest_read(&item->base, item->folder, "base", err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "its private copy is not complete; --discard it");
    (void)manifest_read(&end->earlier, item->folder, "end", &damaged);
    scope_read(&end->scope, &item->info, true);
    const scan_request request = {&end->scope, &end->earlier, field_number(s->request, "max_size")};
    int result = scan(&request, &end->now, err);
    access_restore_modes();
    if (result < 0 || manifest_write(&end->now, item->folder, "end", err) < 0)
        return -1;
    EACH_CHILD (root, &end->now.top)
        if (root->type != NODE_FOLDER)
            return ch_fail(err, "cannot read the private copy %s",
                           scope_location(&end->scope, root->name));
    CH_AUTO_STRVEC ch_strvec rules = {0};
    fields_replace(&rules, s->request, CH_LIST("protected", "unsearched"));
    fields_replace(&rules, &item->info, CH_LIST("writable"));
    screen_changes(&item->changes, &item->base, &end->now, &rules);
    refuse_hidden_since(item);
    /* The copy's own .git is not listed as a change, because its commits arrive as a branch. */
    const char *clone = field_text(&item->info, "cloned");
    EACH_CHANGE (found_change, &item->changes)
        found_change->dropped =
            ch_equal(found_change->root, clone) && ch_equal(found_change->path, ".git");
    changes_compact(&item->changes);
    return 0;
}

static change_listing listing_of(const review *item)
{
    return (change_listing){item->name, .from = &item->base, .to = &item->end.now, &item->changes};
}

/* Answers with the field "summary". If the request has "each=1", it also answers with
 * "change=STATUS PATH" for each change that --file-by-file should ask about. */
int reviews_count(store *s, ch_error *err)
{
    AUTO_REVIEW review item = {0};
    CH_AUTO_STRVEC ch_strvec only = {0};
    field_values(s->request, "only", &only);
    if (read_changes(s, &item, err) < 0 || changes_select(&item.changes, &only, false, err) < 0)
        return -1;
    const change_listing shown = listing_of(&item);
    CH_AUTO char *summary = show_summary(&shown);
    say(MESSAGE_ANSWER, "summary=%s", summary);
    EACH_CHANGE (found, &item.changes)
        if (field_number(s->request, "each") && !found->refusal &&
            show_is_listed(&item.changes, found))
            say(MESSAGE_ANSWER, "change=%s %s/%s", show_status(found), found->root, found->path);
    return 0;
}

int reviews_show(store *s, ch_error *err)
{
    AUTO_REVIEW review item = {0};
    if (read_changes(s, &item, err) < 0)
        return -1;
    return snapshots_show_selected(s, listing_of(&item), &item.changes, err);
}

/* Builds the new "base" in `result`. It takes each node from `end` where the project now matches
 * the copy, and from the old `base` elsewhere. So an applied change is no longer listed, and either
 * side can change that path again without a conflict. */
static void advance_base(manifest *tree, node *result, const node *base, const node *end,
                         const node *project)
{
    result->children = manifest_new_nodes(tree, (base ? base->count : 0) + (end ? end->count : 0));
    result->count = 0;
    for (node_pair pair = {{base, end}}; node_pair_next(&pair);) {
        const node *now = node_child(project, (pair.left ? pair.left : pair.right)->name);
        bool agrees = node_same(now, pair.right) && !node_is_left_out(pair.left) &&
                      !node_is_left_out(pair.right);
        const node *chosen = agrees ? pair.right : pair.left;
        if (!chosen)
            continue;
        node *child = &result->children[result->count++];
        *child = *chosen;
        if (child->type == NODE_FOLDER)
            advance_base(tree, child, pair.left, pair.right, now);
    }
}

/* Updates the manifest "base" after a merge. It also reads the latest scan of the project into
 * `project`. */
static int record_applied(const store *s, const review *item, manifest *project, ch_error *err)
{
    AUTO_MANIFEST manifest base = {0};
    if (manifest_read(project, s->folder, "last-copy", err) < 0)
        return -1;
    advance_base(&base, &base.top, &item->base.top, &item->end.now.top, &project->top);
    return manifest_write(&base, item->folder, "base", err);
}

/* Copies the project's newer changes into the copy, except at paths that the copy has changed
 * too. */
int reviews_refresh(store *s, ch_error *err)
{
    AUTO_REVIEW review item = {0}, updated = {0};
    AUTO_SCAN_RESULT scan_result project = {0};
    AUTO_CHANGES change_set project_changes = {0};
    if (read_changes(s, &item, err) < 0 ||
        store_scan(s, &item.project_scope, true, &project, err) < 0)
        return -1;
    changes_find(&project_changes, &item.base, &project.now);
    if (!project_changes.count)
        return 0;
    const char *token = field_text(&item.info, "token");
    AUTO_MERGE merge job = {&item.end.scope, &item.end.now, token, .work = "copying your changes"};
    if (merge_run(&job, &project_changes, err) < 0)
        return -1;
    access_restore_modes();
    say_list(MESSAGE_WARNING, &job.conflicts, "the sandbox keeps its own version of these:");
    AUTO_MANIFEST manifest scanned = {0};
    return read_changes(s, &updated, err) < 0 ? -1 : record_applied(s, &updated, &scanned, err);
}

static void list_refused(const change_set *changes, ch_strvec *lines)
{
    const change *folder = NULL;
    EACH_CHANGE (item, changes) {
        if (!item->refusal || (folder && change_is_below(item, folder)))
            continue;
        CH_AUTO char *path = shown_path(item->root, item->path);
        ch_strvec_pushf(lines, "%s (%s)", path, item->refusal);
        folder = item;
    }
}

/* Answers with the field "reported" for each applied file that can make the host run a program
 * without asking, such as .envrc. */
static void answer_reported(const change_set *changes, const manifest *project)
{
    EACH_CHANGE (item, changes)
        if (!item->refusal && node_has_content(item->to) && report_place_of(item->path) &&
            node_same(item->to, node_in(project, item->root, item->path)))
            say(MESSAGE_ANSWER, "reported=%s/%s", item->root, item->path);
}

/* Applies the selected changes to the project. Answers with the field "remaining", the number of
 * changes that are still only in the copy. */
int reviews_apply(store *s, ch_error *err)
{
    AUTO_REVIEW review item = {0};
    CH_AUTO_STRVEC ch_strvec only = {0}, refused = {0};
    field_values(s->request, "only", &only);
    if (read_changes(s, &item, err) < 0)
        return -1;
    size_t all = item.changes.count;
    CH_AUTO char *label = ch_format("apply of %s", item.name);
    AUTO_RECORDED_MERGE recorded_merge m = {"apply", label, field_text(&item.info, "token"),
                                            &item.project_scope, .job.work = "applying"};
    AUTO_MANIFEST manifest project = {0};
    if (changes_select(&item.changes, &only, field_number(s->request, "exactly"), err) < 0 ||
        recorded_merge_start(s, &m, err) < 0 || recorded_merge_run(s, &m, &item.changes, err) < 0 ||
        record_applied(s, &item, &project, err) < 0)
        return -1;
    answer_reported(&item.changes, &project);
    if (m.record)
        say(MESSAGE_INFO,
            "applied %s; see --show-changes --changes-of %" PRIu64 ", or take it back with --undo",
            field_text(&m.record->info, "summary"), m.record->id);
    list_refused(&item.changes, &refused);
    say_list(MESSAGE_WARNING, &refused, "these are never applied:");
    say_list(MESSAGE_WARNING, &m.job.conflicts,
             "these have changed in the project too, and stay as they are:");
    say_list(MESSAGE_WARNING, &m.job.failures,
             "these could not be applied; fix the cause and apply again:");
    size_t not_applied = m.job.conflicts.count + m.job.failures.count;
    say(MESSAGE_ANSWER, "remaining=%zu", all - item.changes.count + refused.count + not_applied);
    return not_applied ? HELPER_INCOMPLETE : 0;
}
