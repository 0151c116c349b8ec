#include "plan.h"

#include "loader/loader.h"
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"

enum {
    MOST_ENTRIES = 50000
};

/* A removed node stays in the linked list, so that a loop which is at that node can continue. */
struct node {
    struct node *next;
    bool removed;
    max_align_t entry[];
};

static struct node *node_of(const ch_entry *entry)
{
    return (struct node *)(void *)((char *)entry - offsetof(struct node, entry));
}

static ch_entry *entry_of(struct node *node)
{
    return (ch_entry *)node->entry;
}

const ch_entry *plan_next(const ch_plan *plan, ch_entry_kind kind, const ch_entry *previous)
{
    if ((size_t)kind >= KIND_COUNT)
        return NULL;
    struct node *node = previous ? node_of(previous)->next : plan->first[kind];
    while (node && node->removed)
        node = node->next;
    return node ? entry_of(node) : NULL;
}

const ch_entry *plan_find(const ch_plan *plan, ch_entry_kind kind, const char *role)
{
    const ch_entry *entry = plan_next(plan, kind, NULL);
    while (entry && !ch_equal(entry->role, role))
        entry = plan_next(plan, kind, entry);
    return entry;
}

/* A field that the plugin's version lacks is taken from the entry that is being replaced. */
static void read_field(ch_entry *copy, const struct field *field, const ch_entry *entry,
                       unsigned minor, const ch_entry *old)
{
    static const size_t sizes[] = {
        [FIELD_TEXT] = sizeof(char *),     [FIELD_LIST] = sizeof(char **),
        [FIELD_BOOLEAN] = sizeof(bool),    [FIELD_NUMBER] = sizeof(uint32_t),
        [FIELD_AMOUNT] = sizeof(uint64_t), [FIELD_CHOICE] = sizeof(unsigned)};
    size_t size = sizes[field->type];
    if (field->since_minor <= minor && field->offset + size <= entry->size)
        memcpy(field_in(copy, field), field_in(entry, field), size);
    else if (field->since_minor > minor && old && old->kind == entry->kind)
        memcpy(field_in(copy, field), field_in(old, field), size);
}

static int copy_field(ch_entry *entry, const struct field *field, ch_error *err)
{
    void *at = field_in(entry, field);
    if (field->required && !*(const char **)at)
        return ch_fail(err, "its %s is missing", field->name);
    if (field->type == FIELD_CHOICE && *(unsigned *)at >= ch_list_count(field->choices))
        return ch_fail(err, "its %s, %u, is unknown", field->name, *(unsigned *)at);
    if (field->type == FIELD_TEXT)
        *(const char **)at = keep_copy(*(const char **)at);
    if (field->type == FIELD_LIST)
        *(const char *const **)at = keep_list(*(const char *const **)at);
    return 0;
}

static ch_protection protection_of(const ch_mount *mount, unsigned minor)
{
    const char *role = mount->entry.role;
    if (role && ch_list_has(CH_LIST(CH_ROLE_HOME, CH_ROLE_AGENT, CH_ROLE_STATE, CH_ROLE_SYSTEM,
                                    CH_ROLE_LAUNCHER, CH_ROLE_COVER, CH_ROLE_PIN),
                            role))
        return CH_PROTECTION_NONE;
    /* In ABI 1.0, `stands_for` was the only way to say that a mount is a copy. */
    if (minor == 0 && mount->protection != CH_PROTECTION_NONE)
        return mount->stands_for ? CH_PROTECTION_COPY : CH_PROTECTION_FULL;
    return mount->protection;
}

static int normalise(ch_entry *entry, unsigned minor, ch_error *err)
{
    if (entry->kind == ch_mount_kind) {
        ch_mount *mount = (ch_mount *)entry;
        if (mount->source[0] != '/' || mount->target[0] != '/')
            return ch_fail(err, "its paths must be absolute");
        mount->source = keep_own(ch_path_normalise(mount->source));
        mount->target = keep_own(ch_path_normalise(mount->target));
        mount->protection = protection_of(mount, minor);
    }
    if (entry->kind == ch_symlink_kind) {
        ch_symlink *link = (ch_symlink *)entry;
        if (link->path[0] != '/' || link->target[0] != '/')
            return ch_fail(err, "its paths must be absolute");
        link->path = keep_own(ch_path_normalise(link->path));
    }
    const char *name = entry->kind == ch_variable_kind ? ((ch_variable *)entry)->name
                       : entry->kind == ch_secret_kind ? ((ch_secret *)entry)->name
                                                       : NULL;
    if (name && (!*name || strchr(name, '=')))
        return ch_fail(err, "a variable's name cannot be empty, or hold \"=\"");
    return 0;
}

static int copy_entry(const ch_host *host, const ch_entry *entry, const ch_entry *old,
                      struct node **copy, ch_error *err)
{
    const char *plugin = plugin_of(host)->info->name;
    if (entry->size < sizeof *entry || (size_t)entry->kind >= KIND_COUNT)
        return ch_fail(err, "the plugin %s added an entry without CH_ENTRY", plugin);
    const struct kind *kind = &kinds[entry->kind];
    *copy = keep_alloc(sizeof **copy + kind->size);
    ch_entry *added = entry_of(*copy);
    *added = *entry;
    added->size = (uint32_t)kind->size;
    added->origin = entry->origin ? keep_copy(entry->origin) : plugin;
    added->role = keep_copy(entry->role);
    int result = 0;
    for (const struct field *field = kind->fields; field->name && result == 0; field++) {
        read_field(added, field, entry, abi_minor_of(host), old);
        result = copy_field(added, field, err);
    }
    if (result < 0 || normalise(added, abi_minor_of(host), err) < 0)
        return ch_fail_within(err, "a %s from %s", kind->name, added->origin);
    return 0;
}

static void append(ch_plan *plan, struct node *node)
{
    ch_entry_kind kind = entry_of(node)->kind;
    node->next = NULL;
    *(plan->last[kind] ? &plan->last[kind]->next : &plan->first[kind]) = node;
    plan->last[kind] = node;
}

int plan_replace(const ch_host *host, ch_plan *plan, const ch_entry *old, const ch_entry *entry,
                 ch_error *err)
{
    struct node *node;
    if (plan->frozen)
        return ch_fail(err, "the plugin %s changed the plan after it was frozen",
                       plugin_of(host)->info->name);
    if (++plan->count > MOST_ENTRIES)
        return ch_fail(err, "the plan has passed its limit of %d entries", MOST_ENTRIES);
    if (copy_entry(host, entry, old, &node, err) < 0)
        return -1;
    if (old)
        plan_remove(plan, old);
    const ch_entry *added = entry_of(node);
    const struct kind *kind = &kinds[added->kind];
    for (const ch_entry *other = NULL;
         kind->compare && (other = plan_next(plan, added->kind, other));) {
        enum precedence outcome = kind->compare(added, other);
        if (outcome == OLD_WINS)
            return 0;
        if (outcome == NEW_WINS)
            plan_remove(plan, other);
    }
    append(plan, node);
    return 0;
}

int plan_add(const ch_host *host, ch_plan *plan, const ch_entry *entry, ch_error *err)
{
    return plan_replace(host, plan, NULL, entry, err);
}

void plan_remove(ch_plan *plan, const ch_entry *entry)
{
    if (entry && !plan->frozen)
        node_of(entry)->removed = true;
}

void plan_claim(ch_plan *plan, const ch_entry *entry)
{
    if (!plan->frozen)
        entry_of(node_of(entry))->flags |= CH_ENTRY_CLAIMED;
}

ch_network_mode plan_network(const ch_plan *plan)
{
    const ch_network *network = PLAN_FIRST(ch_network, plan);
    return network ? network->mode : CH_NETWORK_OPEN;
}

/* Compares like strcmp(), except that "/" sorts before every other byte, so that a folder's
 * contents directly follow it. Doubling the other bytes frees the rank 1 for the slash. */
static int compare_targets(const void *left, const void *right)
{
    const unsigned char *a = (const unsigned char *)(*(const ch_mount *const *)left)->target;
    const unsigned char *b = (const unsigned char *)(*(const ch_mount *const *)right)->target;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

void plan_sort_mounts(ch_plan *plan)
{
    struct list mounts = {0};
    PLAN_EACH (ch_mount, mount, plan)
        list_add(&mounts, mount);
    if (mounts.count)
        qsort(mounts.items, mounts.count, sizeof(void *), compare_targets);
    plan->first[ch_mount_kind] = plan->last[ch_mount_kind] = NULL;
    EACH (const ch_entry, entry, &mounts)
        append(plan, node_of(entry));
}
