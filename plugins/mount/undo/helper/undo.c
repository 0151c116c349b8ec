/* The undo command, and the recorded merge that it shares with apply. A recorded merge takes a
 * snapshot of its own first, so that it can be undone too. */
#include "mount/undo/helper/access.h"
#include "mount/undo/helper/commands.h"
#include "mount/undo/helper/git_undo.h"
#include "mount/undo/helper/marks.h"
#include "mount/undo/helper/messages.h"
#include "util/text.h"

#include <inttypes.h>

int recorded_merge_start(store *s, recorded_merge *m, ch_error *err)
{
    snapshot *last = s->count ? s->snapshots[s->count - 1] : NULL;
    m->resumed = last && !last->finished && snapshot_kind_is(last, m->kind) &&
                 ch_equal(field_text(&last->info, "target"), m->target);
    m->record = m->resumed ? last : NULL;
    if (snapshots_finish_abandoned(s, m->record, err) < 0)
        return -1;
    return store_scan(s, m->scope, false, &m->now, err);
}

int recorded_merge_run(store *s, recorded_merge *m, const change_set *changes, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec info = {0};
    fields_replace(&info, m->scope, CH_LIST(SCOPE_KEYS));
    ch_strvec_pushf(&info, "kind=%s", m->kind);
    ch_strvec_pushf(&info, "label=%s", m->label);
    ch_strvec_pushf(&info, "target=%s", m->target);
    if (!m->record && !(m->record = snapshot_create(s, &info, &m->now, err)))
        return -1;
    m->job.scope = &m->now.scope;
    m->job.now = &m->now.now;
    m->job.token = m->target;
    int result = merge_run(&m->job, changes, err);
    access_restore_modes();
    if (result < 0 || snapshot_finish(s, m->record, err) < 0)
        return -1;
    const char *summary = field_text(&m->record->info, "summary");
    if (!m->job.made && (!summary || !*summary))
        snapshot_remove(s, CH_TAKE(m->record));
    return 0;
}

void recorded_merge_free(recorded_merge *m)
{
    scan_result_free(&m->now);
    merge_free(&m->job);
}

static int check_nothing_runs(const store *s, ch_error *err)
{
    for (size_t i = 0; i < s->count; i++)
        if (snapshot_is_running(s, s->snapshots[i]))
            return ch_fail(err,
                           "run %" PRIu64 " is still at work in this project; end it, then undo",
                           s->snapshots[i]->id);
    return 0;
}

static void warn_of_other_changes(const store *s, const snapshot *run)
{
    uint64_t started = field_number(&run->info, "started");
    uint64_t ended = field_number(&run->info, "ended");
    if (!snapshot_kind_is(run, "run"))
        return;
    if (field_number(&run->info, "interrupted"))
        say(MESSAGE_INFO,
            "The run was cut short, so all that changed until this was noticed counts "
            "as the run's, your own edits too.");
    else
        say(MESSAGE_INFO, "What you changed while the run was going counts as the run's.");
    for (size_t i = 0; i < s->count; i++) {
        const snapshot *other = s->snapshots[i];
        if (other != run && snapshot_kind_is(other, "run") &&
            field_number(&other->info, "started") < ended &&
            field_number(&other->info, "ended") > started)
            say(MESSAGE_WARNING,
                "run %" PRIu64 " went on at the same time, and what it changed meanwhile was taken "
                "back too",
                other->id);
    }
}

static void suggest_earlier_run(const store *s, const snapshot *run)
{
    for (size_t i = s->count; i-- > 0;) {
        const snapshot *other = s->snapshots[i];
        const char *summary = field_text(&other->info, "summary");
        if (other->id < run->id && !snapshot_kind_is(other, "undo") && summary && *summary) {
            say(MESSAGE_INFO, "To take back the one before it, run copilot_here --undo %" PRIu64,
                other->id);
            return;
        }
    }
}

static int say_result(const store *s, const snapshot *run, const recorded_merge *m)
{
    const merge *job = &m->job;
    if (m->record) {
        const char *summary = field_text(&m->record->info, "summary");
        say(MESSAGE_INFO,
            "undid %s %" PRIu64 ". The undo changed %s; --undo %" PRIu64 " takes this back",
            field_text(&run->info, "kind"), run->id, summary && *summary ? summary : "no file",
            m->record->id);
        warn_of_other_changes(s, run);
    } else if (!job->conflicts.count && !job->failures.count) {
        say(MESSAGE_INFO, "nothing is left to undo of %s %" PRIu64, field_text(&run->info, "kind"),
            run->id);
        suggest_earlier_run(s, run);
    }
    say_list(MESSAGE_WARNING, &job->left_out, "the snapshot does not cover these:");
    say_list(MESSAGE_WARNING, &job->conflicts,
             "these have changed again since, and stay as they are:");
    say_list(MESSAGE_WARNING, &job->failures,
             "these could not be taken back; fix the cause and undo again:");
    return job->conflicts.count || job->failures.count ? HELPER_INCOMPLETE : 0;
}

int undo_run(store *s, ch_error *err)
{
    snapshot *run = snapshots_choose(s, err);
    if (!run || check_nothing_runs(s, err) < 0)
        return -1;
    CH_AUTO char *label = ch_format(UNDO_LABEL "%" PRIu64, run->id);
    CH_AUTO char *target = ch_copy(field_text(&run->info, "token"));
    CH_AUTO char *wanted_suffix = ch_format(".before-run-%" PRIu64, run->id);
    CH_AUTO char *aside_suffix = ch_format(".after-run-%" PRIu64, run->id);
    if (!target || !field_text(&run->info, "kind"))
        return ch_fail(err, "%s/info is damaged; remove the folder that holds it", run->folder);
    AUTO_MANIFEST manifest before = {0}, after = {0};
    AUTO_RECORDED_MERGE recorded_merge m = {"undo", label, target, &run->info,
                                            .job = {.work = "undoing",
                                                    .wanted = &before,
                                                    .wanted_suffix = wanted_suffix,
                                                    .aside_suffix = aside_suffix}};
    if (recorded_merge_start(s, &m, err) < 0 || snapshot_read(run, "before", &before, err) < 0 ||
        snapshot_read(run, "after", &after, err) < 0)
        return -1;
    AUTO_CHANGES change_set changes = {0};
    CH_AUTO_STRVEC ch_strvec only = {0};
    field_values(s->request, "only", &only);
    changes_find(&changes, &after, &before);
    const git_undo git = {&before, &after, &m.now.now, .partial = only.count > 0};
    if (git_undo_adjust(&git, &changes, err) < 0 ||
        changes_select(&changes, &only, false, err) < 0 ||
        marks_restore(field_text(s->request, "marks"), run->folder, err) < 0 ||
        recorded_merge_run(s, &m, &changes, err) < 0)
        return -1;
    return say_result(s, run, &m);
}
