/* The plan's store of entries. See the functions of these names in ch_host. */
#ifndef CH_CORE_PLAN_H
#define CH_CORE_PLAN_H

#include "base/keep.h"
#include "kinds.h"

struct node;

struct ch_plan {
    struct node *first[KIND_COUNT];
    struct node *last[KIND_COUNT];
    size_t count; /* of all the entries that were ever added */
    bool frozen;
    ch_place place;
    int lock; /* held while the place exists; else -1 */
    /* The place is left for a later run, which calls each plugin's `recover`. */
    bool needs_recovery;
};

#define PLAN_FIRST(type, plan) ((const type *)plan_next((plan), type##_kind, NULL))
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PLAN_EACH(type, item, plan)                                                                \
    for (const type *item = PLAN_FIRST(type, plan); item;                                          \
         item = (const type *)plan_next((plan), type##_kind, &item->entry))
/* NOLINTEND(bugprone-macro-parentheses) */

int plan_add(const ch_host *host, ch_plan *plan, const ch_entry *entry, ch_error *err);
int plan_replace(const ch_host *host, ch_plan *plan, const ch_entry *old, const ch_entry *entry,
                 ch_error *err);
void plan_remove(ch_plan *plan, const ch_entry *entry);
void plan_claim(ch_plan *plan, const ch_entry *entry);
const ch_entry *plan_next(const ch_plan *plan, ch_entry_kind kind, const ch_entry *previous);
const ch_entry *plan_find(const ch_plan *plan, ch_entry_kind kind, const char *role);

ch_network_mode plan_network(const ch_plan *plan);
/* Puts the mounts in order of their targets, and so each after those that hold it. */
void plan_sort_mounts(ch_plan *plan);

#endif
