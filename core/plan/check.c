#include "check.h"

#include "loader/tables.h"
#include "plan.h"
#include "util/path.h"
#include "util/text.h"

/* A CH_CAN_ flag that an entry requires of the runtime, and the words for it in an error. */
struct need {
    uint32_t ability;
    const char *what;
};

static struct need need_of(const ch_entry *entry, ch_network_mode network)
{
    static const struct need limits[] = {
        [CH_RESOURCE_MEMORY] = {CH_CAN_LIMIT_MEMORY, "limit memory"},
        [CH_RESOURCE_CPU] = {CH_CAN_LIMIT_CPU, "limit the use of CPUs"},
        [CH_RESOURCE_PROCESSES] = {CH_CAN_LIMIT_PROCESSES, "limit the number of processes"},
    };
    switch (entry->kind) {
    case ch_image_kind:
        if (((const ch_image *)entry)->changes)
            return (struct need){CH_CAN_CHANGE_IMAGE, "make an image writable"};
        return (struct need){CH_CAN_RUN_IMAGE, "run an image"};
    case ch_mount_kind:
        if (((const ch_mount *)entry)->access != CH_ACCESS_READ_WRITE)
            return (struct need){CH_CAN_READ_ONLY, "mount read-only"};
        break;
    case ch_network_kind:
        if (network != CH_NETWORK_OPEN)
            return (struct need){CH_CAN_NO_NETWORK, "cut off the network"};
        break;
    case ch_limit_kind:
        return limits[((const ch_limit *)entry)->resource];
    case ch_engine_network_kind:
    case ch_engine_flag_kind:
        return (struct need){CH_CAN_ENGINE_FLAGS, "take an engine's flags"};
    default:
        break;
    }
    return (struct need){0};
}

static int check_entry(const ch_entry *entry, ch_network_mode network, bool final, ch_error *err)
{
    const char *kind = kinds[entry->kind].name;
    if (final && (entry->flags & CH_ENTRY_PENDING))
        return ch_fail(err, "a %s from %s was left pending", kind, entry->origin);
    if ((entry->kind == ch_hide_kind || entry->kind == ch_gate_kind) &&
        !(entry->flags & CH_ENTRY_CLAIMED))
        return ch_fail(err, "no installed plugin can %s that %s asks for; see --list-plugins",
                       entry->kind == ch_hide_kind ? "hide the path" : "open the gate",
                       entry->origin);
    const ch_engine_flag *flag = (const ch_engine_flag *)entry;
    if (entry->kind == ch_engine_flag_kind && !flag->known && network != CH_NETWORK_OPEN)
        return ch_fail(err,
                       "%s: %s could open the network, which is closed for this run; take it out",
                       entry->origin, flag->argv[0] ? flag->argv[0] : "");
    const ch_mount *mount = (const ch_mount *)entry;
    if (entry->kind == ch_mount_kind && entry->layer >= CH_LAYER_SYSTEM &&
        !ch_equal(entry->role, CH_ROLE_LAUNCHER) &&
        (ch_path_below(mount->target, CH_SANDBOX_SHARE) || ch_equal(mount->target, "/")))
        return ch_fail(err, "%s: nothing can be mounted at %s; choose another place", entry->origin,
                       mount->target);
    return 0;
}

int check_plan(const ch_plan *plan, const struct plugin *runtime, bool final, ch_error *err)
{
    ch_network_mode network = plan_network(plan);
    uint32_t can = runtime->runtime->can;
    const char *name = runtime->info->name;
    if (network == CH_NETWORK_OPEN && !(can & CH_CAN_OPEN_NETWORK))
        return ch_fail(err, "the runtime %s cannot give a network; add %s", name,
                       tables_network_options());
    if ((can & CH_NEEDS_IMAGE) && !PLAN_FIRST(ch_image, plan))
        return ch_fail(err, "the runtime %s needs an image, and no plugin named one", name);
    for (ch_entry_kind kind = 0; (size_t)kind < KIND_COUNT; kind++) {
        for (const ch_entry *entry = NULL; (entry = plan_next(plan, kind, entry));) {
            struct need need = need_of(entry, network);
            if ((can & need.ability) != need.ability)
                return ch_fail(err,
                               "the runtime %s cannot %s, which %s asks for; take that out, or "
                               "choose another with --runtime",
                               name, need.what, entry->origin);
            if (check_entry(entry, network, final, err) < 0)
                return -1;
        }
    }
    return 0;
}
