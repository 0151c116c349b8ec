/* The helper's commands that take a snapshot before a run, finish it afterwards, and list or show
 * snapshots. */
#include "mount/undo/helper/access.h"
#include "mount/undo/helper/commands.h"
#include "mount/undo/helper/messages.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <time.h>

enum {
    NAMED_LIMIT = 5 /* the most paths that the line "--undo will not cover" names */
};

int snapshots_finish_abandoned(store *s, const snapshot *except, ch_error *err)
{
    for (size_t i = 0; i < s->count; i++) {
        snapshot *item = s->snapshots[i];
        if (item->finished || item == except || snapshot_is_running(s, item))
            continue;
        ch_strvec_push(&item->info, "interrupted=1");
        if (snapshot_finish(s, item, err) < 0)
            return ch_fail_within(err, "cannot record what changed since snapshot %" PRIu64,
                                  item->id);
    }
    return 0;
}

static void list_left_out(const node *item, const char *path, ch_strvec *lines)
{
    if (node_is_left_out(item) && !node_is_hidden(item)) {
        CH_AUTO char *name = shown_path(path, "");
        ch_strvec_pushf(lines, "%s (%s)", name, node_reason(item));
    }
    EACH_CHILD (child, item) {
        if (child->count || node_is_left_out(child)) {
            CH_AUTO char *inner = *path ? ch_path_join(path, child->name) : ch_copy(child->name);
            list_left_out(child, inner, lines);
        }
    }
}

static void say_left_out(const snapshot *item, const manifest *before)
{
    CH_AUTO_STRVEC ch_strvec lines = {0}, uncovered = {0};
    list_left_out(&before->top, "", &lines);
    field_values(&item->info, "uncovered", &uncovered);
    CH_EACH_STRING (path, ch_strvec_list(&uncovered)) {
        CH_AUTO char *name = shown_path(path, "");
        ch_strvec_pushf(&lines, "%s (a mount that is no folder)", name);
    }
    CH_AUTO_STRBUF ch_strbuf text = {0};
    for (size_t i = 0; i < lines.count && i < NAMED_LIMIT; i++)
        ch_strbuf_printf(&text, "%s%s", i ? ", " : "", lines.items[i]);
    if (lines.count > NAMED_LIMIT)
        ch_strbuf_printf(&text, " and %zu more", lines.count - NAMED_LIMIT);
    if (lines.count)
        say(MESSAGE_INFO, "--undo will not cover %s", text.data);
}

int snapshots_begin(store *s, ch_error *err)
{
    AUTO_SCAN_RESULT scan_result before = {0};
    CH_AUTO_STRVEC ch_strvec info = {0};
    if (snapshots_finish_abandoned(s, NULL, err) < 0 ||
        store_scan(s, s->request, true, &before, err) < 0)
        return -1;
    fields_replace(&info, s->request,
                   CH_LIST("hidden", "hide", "skip", "max_file", "owner", "label", "uncovered"));
    ch_strvec_push(&info, "kind=run");
    /* A mount that did not fit is not scanned after the run either. */
    CH_EACH_STRING (root, ch_strvec_list(&before.scope.roots))
        if (node_is(node_child(&before.now.top, root), NODE_FOLDER))
            ch_strvec_pushf(&info, "root=%s", root);
    const snapshot *item = snapshot_create(s, &info, &before, err);
    if (!item)
        return -1;
    say_left_out(item, &before.now);
    return 0;
}

static const char *summary_of(const snapshot *item)
{
    const char *summary = field_text(&item->info, "summary");
    return summary && *summary ? summary : NULL;
}

static void say_outcome(const store *s, const snapshot *item)
{
    CH_AUTO_STRVEC ch_strvec lost = {0}, names = {0};
    field_values(&item->info, "lost", &lost);
    CH_EACH_STRING (path, ch_strvec_list(&lost))
        ch_strvec_adopt(&names, shown_path(path, ""));
    say_list(MESSAGE_WARNING, &names,
             "these were changed or removed, and the snapshot does not hold them:");
    if (!summary_of(item))
        return;
    if (item == s->snapshots[s->count - 1])
        say(MESSAGE_INFO,
            "run %" PRIu64 " changed %s; see --show-changes, or take it back with --undo", item->id,
            summary_of(item));
    else
        say(MESSAGE_INFO,
            "run %" PRIu64 " changed %s; see --show-changes --changes-of %" PRIu64
            ", or take it back with --undo %" PRIu64,
            item->id, summary_of(item), item->id, item->id);
}

/* Finishes the unfinished snapshots of the sandbox in the field "owner". It skips any that started
 * after the time in the field "until", because those belong to a command that has just begun. */
int snapshots_end(store *s, ch_error *err)
{
    uint64_t until = field_number(s->request, "until");
    for (size_t i = 0; i < s->count; i++) {
        snapshot *item = s->snapshots[i];
        if (item->finished ||
            !ch_equal(field_text(&item->info, "owner"), field_text(s->request, "owner")) ||
            (until && field_number(&item->info, "started") > until))
            continue;
        if (snapshot_finish(s, item, err) < 0)
            return -1;
        say_outcome(s, item);
    }
    return 0;
}

int snapshots_list(store *s, ch_error *err)
{
    if (snapshots_finish_abandoned(s, NULL, err) < 0)
        say(MESSAGE_WARNING, "%s", err->message);
    for (size_t i = s->count; i-- > 0;) {
        const snapshot *item = s->snapshots[i];
        time_t started = (time_t)(field_number(&item->info, "started") / 1000);
        struct tm local;
        char date[32] = "";
        if (localtime_r(&started, &local))
            (void)strftime(date, sizeof date, "%Y-%m-%d %H:%M", &local);
        const char *label = field_text(&item->info, "label");
        CH_AUTO char *safe = ch_printable(label ? label : "", false);
        dprintf(HELPER_OUTPUT_FD, "%4" PRIu64 "  %s  %-24s %s%s\n", item->id, date, safe,
                snapshot_is_running(s, item) ? "running"
                : !item->finished            ? "not counted yet"
                : summary_of(item)           ? summary_of(item)
                                             : "no changes",
                field_number(&item->info, "interrupted") ? "; interrupted" : "");
    }
    return 0;
}

snapshot *snapshots_choose(const store *s, ch_error *err)
{
    const char *id = field_text(s->request, "id");
    for (size_t i = s->count; i-- > 0;)
        if (id ? s->snapshots[i]->id == field_number(s->request, "id")
               : !snapshot_kind_is(s->snapshots[i], "undo"))
            return s->snapshots[i];
    if (id)
        (void)ch_fail(err, "this project has no snapshot %s; see --list-snapshots", id);
    else
        (void)ch_fail(err, "this project has no snapshot; one is taken before each agent run, and "
                           "with --snapshot before an --exec");
    return NULL;
}

int snapshots_show_selected(const store *s, change_listing shown, change_set *changes,
                            ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec only = {0};
    field_values(s->request, "only", &only);
    if (changes_select(changes, &only, false, err) < 0)
        return -1;
    shown.changes = changes;
    shown.project = field_text(s->request, "project");
    return show_changes(&shown, field_text(s->request, "format"), field_text(s->request, "scratch"),
                        err);
}

static void say_if_undone(const store *s, const char *id)
{
    CH_AUTO char *label = ch_format(UNDO_LABEL "%s", id);
    const snapshot *newest = s->snapshots[s->count - 1];
    if (snapshot_kind_is(newest, "undo") && ch_equal(field_text(&newest->info, "label"), label))
        say(MESSAGE_INFO,
            "these are the changes of run %s, before --undo; --changes-of %" PRIu64
            " shows what was taken back",
            id, newest->id);
}

/* A run that is still going is compared with the project as it is now. */
int snapshots_show(store *s, ch_error *err)
{
    snapshot *item = snapshots_choose(s, err);
    AUTO_MANIFEST manifest before = {0};
    AUTO_SCAN_RESULT scan_result after = {0};
    if (!item || snapshots_finish_abandoned(s, NULL, err) < 0 ||
        snapshot_read(item, "before", &before, err) < 0 ||
        (item->finished ? snapshot_read(item, "after", &after.now, err)
                        : store_scan(s, &item->info, false, &after, err)) < 0)
        return -1;
    AUTO_CHANGES change_set changes = {0};
    changes_find(&changes, &before, &after.now);
    EACH_CHANGE (found, &changes)
        found->dropped = found->refusal;
    changes_compact(&changes);
    CH_AUTO char *id = ch_format("%" PRIu64, item->id);
    if (item->finished && !summary_of(item))
        say(MESSAGE_INFO, "run %s changed nothing", id);
    say_if_undone(s, id);
    return snapshots_show_selected(s, (change_listing){id, .from = &before, .to = &after.now},
                                   &changes, err);
}
