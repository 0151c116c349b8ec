/* Turns a plan's mounts into the trees of a volume. A tree is the copy of one mount's source. */
#include "copy.h"

#include "base/paths.h"
#include "command_line/builtin.h"
#include "loader/tables.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "records.h"
#include "settings/settings.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static bool has_role(const ch_mount *mount, const char *role)
{
    return ch_equal(mount->entry.role, role);
}

void copy_choose_travel(ch_plan *plan, const struct plugin *runtime)
{
    if (!runtimes_needs_copies(runtime))
        return;
    PLAN_EACH (ch_mount, mount, plan) {
        bool returns = mount->access == CH_ACCESS_READ_WRITE && !has_role(mount, CH_ROLE_HOME) &&
                       mount->travel != CH_TRAVEL_COPY_IN;
        ((ch_mount *)mount)->travel = returns ? CH_TRAVEL_COPY_IN_AND_BACK : CH_TRAVEL_COPY_IN;
    }
}

static int add_note(ch_plan *plan, const char *text, ch_error *err)
{
    return CH_ADD(builtin_host(), plan, err, ch_note, .text = text);
}

int copy_check_plan(ch_plan *plan, const struct plugin *runtime, ch_error *err)
{
    if (!runtimes_needs_copies(runtime))
        return 0;
    const char *name = runtime->info->name;
    PLAN_EACH (ch_gate, gate, plan)
        if (gate->use == CH_GATE_ENGINE)
            return ch_fail(err,
                           "%s gives the sandbox a container engine, which cannot work on copies "
                           "of your files; take it out, or use a runtime on this machine",
                           gate->entry.origin);
    PLAN_EACH (ch_mount, mount, plan)
        if (mount->access == CH_ACCESS_READ_WRITE && mount->travel != CH_TRAVEL_COPY_IN &&
            mount->protection == CH_PROTECTION_FULL)
            return ch_fail(err,
                           "changes from %s come back through a private copy, and no plugin has "
                           "made one of %s; see --list-plugins, or mount it read-only",
                           name, mount->source);
    PLAN_EACH (ch_secret, secret, plan)
        if (!(secret->entry.flags & CH_ENTRY_CLAIMED) &&
            add_note(plan,
                     keep("The token in %s leaves this machine, unless you add %s.", secret->name,
                          tables_network_options()),
                     err) < 0)
            return -1;
    const char *away =
        plan->place.name
            ? keep("the next --in %s fetches the changes", plan->place.name)
            : keep("changes are kept there for %s, and `copilot_here --runtime %s --fetch-changes` "
                   "gets them",
                   settings_value("remote.keep")->text, name);
    return add_note(plan, keep("Files are copied to %s. If this run is cut off, %s.", name, away),
                    err);
}

/* Returns the mount inside which this one is mounted, or NULL. */
static const ch_mount *holder_of(const ch_plan *plan, const ch_mount *mount)
{
    CH_AUTO char *parent = ch_path_parent(mount->target);
    return ch_mount_holding(builtin_host(), plan, parent);
}

/* Whether the mount shows what the mount around it already shows there. Such a mount only keeps a
 * folder from being renamed, which matters for bind mounts and not for copies. */
static bool repeats_its_holder(const ch_plan *plan, const ch_mount *mount)
{
    const ch_mount *holder = holder_of(plan, mount);
    if (!holder || holder->access != mount->access || holder->travel != mount->travel)
        return false;
    return ch_equal(ch_path_below(mount->source, holder->source),
                    ch_path_below(mount->target, holder->target));
}

/* Whether the mount hides a path in an agent's state. The agent must be able to create that file
 * again, so it is left out of the copy and nothing is mounted over it. */
static bool is_left_out(const ch_plan *plan, const ch_mount *mount)
{
    const ch_mount *holder = holder_of(plan, mount);
    return mount->access == CH_ACCESS_HIDDEN && holder && has_role(holder, CH_ROLE_STATE);
}

static bool share_a_tree(const ch_mount *left, const ch_mount *right)
{
    return ch_equal(left->source, right->source) && left->access == right->access &&
           left->travel == right->travel;
}

/* A tree is named after its target, since a named sandbox may get a new source at each start. An
 * agent's program never changes, so it is named after its source and goes in the store that
 * sandboxes share. */
static const char *tree_name(const ch_mount *mount)
{
    bool stored = has_role(mount, CH_ROLE_AGENT) && mount->access == CH_ACCESS_READ_ONLY &&
                  ch_path_below(mount->source, paths.cache);
    const char *key = stored ? mount->source : mount->target;
    CH_AUTO char *digest = ch_digest(key, strlen(key));
    return keep("%s/%.20s%s", stored ? CH_VOLUME_STORE : "trees", digest,
                ch_is_folder(mount->source) ? "" : "-file");
}

static void add_field(ch_strbuf *fields, enum tree_field letter, const char *text)
{
    ch_strbuf_printf(fields, "%c%s", letter, text);
    ch_strbuf_add(fields, "", 1);
}

static void add_mount_points(ch_strbuf *fields, const ch_plan *plan, const ch_mount *holder)
{
    PLAN_EACH (ch_mount, mount, plan) {
        const char *rest = ch_path_below(mount->target, holder->target);
        if (rest && *rest)
            add_field(fields, is_left_out(plan, mount) ? FIELD_LEFT_OUT : FIELD_MOUNT_POINT, rest);
    }
}

static int add_tree(ch_strbuf *fields, const ch_plan *plan, const ch_mount *mount, ch_error *err)
{
    struct stat status;
    if (stat(mount->source, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return ch_fail(err, "cannot copy %s, for %s: it is not a file or a folder; take it out",
                       mount->source, mount->entry.origin);
    bool folder = S_ISDIR(status.st_mode);
    const char *name = tree_name(mount);
    const char *file = ch_path_name(mount->source);
    add_field(fields, FIELD_TREE, name);
    add_field(fields, FIELD_ROOT, folder ? mount->source : keep_own(ch_path_parent(mount->source)));
    if (!folder)
        add_field(fields, FIELD_ONLY, file);
    if (mount->access == CH_ACCESS_READ_WRITE)
        add_field(fields, FIELD_WRITABLE, "");
    if (mount->travel == CH_TRAVEL_COPY_IN_AND_BACK)
        add_field(fields, FIELD_COMES_BACK, "");
    if (mount->protection == CH_PROTECTION_NONE)
        add_field(fields, FIELD_LAST_WINS, "");
    /* Only a private copy is sent again during a run. Any other source could by then have gained a
     * file that should be hidden. */
    if (mount->protection == CH_PROTECTION_COPY && mount->stands_for)
        add_field(fields, FIELD_UPDATED, "");
    PLAN_EACH (ch_mount, same, plan) {
        if (!share_a_tree(mount, same))
            continue;
        ((ch_mount *)same)->in_volume = folder ? name : keep("%s/%s", name, file);
        if (folder)
            add_mount_points(fields, plan, same);
    }
    return 0;
}

int copy_write_trees(ch_plan *plan, const char *records, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf fields = {0};
    add_field(&fields, FIELD_VERSION, RECORDS_VERSION);
    plan->frozen = false;
    PLAN_EACH (ch_mount, mount, plan) {
        ((ch_mount *)mount)->in_volume = NULL;
        if (repeats_its_holder(plan, mount))
            plan_remove(plan, &mount->entry);
    }
    PLAN_EACH (ch_mount, mount, plan)
        if (!mount->in_volume && !is_left_out(plan, mount) &&
            add_tree(&fields, plan, mount, err) < 0)
            return -1;
    PLAN_EACH (ch_mount, mount, plan)
        if (is_left_out(plan, mount))
            plan_remove(plan, &mount->entry);
    plan->frozen = true;
    if (ch_make_folders(records, 0700, err) < 0)
        return -1;
    return ch_write_below(records, RECORDS_TREES, fields.data, fields.length, 0600, false, err);
}
