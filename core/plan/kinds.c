#include "kinds.h"

#include "util/text.h"

static enum precedence by_layer(const ch_entry *new, const ch_entry *old)
{
    return new->layer >= old->layer ? NEW_WINS : OLD_WINS;
}

static enum precedence by_network(const ch_entry *new, const ch_entry *old)
{
    return ((const ch_network *)new)->mode > ((const ch_network *)old)->mode ? NEW_WINS : OLD_WINS;
}

static enum precedence by_target(const ch_entry *new, const ch_entry *old)
{
    static const int narrowness[] = {
        [CH_ACCESS_READ_WRITE] = 0, [CH_ACCESS_READ_ONLY] = 1, [CH_ACCESS_HIDDEN] = 2};
    const ch_mount *left = (const ch_mount *)new;
    const ch_mount *right = (const ch_mount *)old;
    if (strcmp(left->target, right->target) != 0)
        return BOTH_STAY;
    if (new->layer != old->layer)
        return by_layer(new, old);
    return narrowness[left->access] >= narrowness[right->access] ? NEW_WINS : OLD_WINS;
}

static enum precedence by_variable(const ch_entry *new, const ch_entry *old)
{
    const ch_variable *left = (const ch_variable *)new;
    const ch_variable *right = (const ch_variable *)old;
    bool joins = left->join > CH_JOIN_IF_UNSET || right->join > CH_JOIN_IF_UNSET;
    return joins || !ch_equal(left->name, right->name) ? BOTH_STAY : by_layer(new, old);
}

static enum precedence by_secret(const ch_entry *new, const ch_entry *old)
{
    bool same = ch_equal(((const ch_secret *)new)->name, ((const ch_secret *)old)->name);
    return same ? by_layer(new, old) : BOTH_STAY;
}

static enum precedence by_info(const ch_entry *new, const ch_entry *old)
{
    bool same = ch_equal(((const ch_info *)new)->name, ((const ch_info *)old)->name);
    return same ? by_layer(new, old) : BOTH_STAY;
}

static enum precedence by_path(const ch_entry *new, const ch_entry *old)
{
    bool same = ch_equal(((const ch_symlink *)new)->path, ((const ch_symlink *)old)->path);
    return same ? by_layer(new, old) : BOTH_STAY;
}

static enum precedence by_resource(const ch_entry *new, const ch_entry *old)
{
    const ch_limit *left = (const ch_limit *)new;
    const ch_limit *right = (const ch_limit *)old;
    if (left->resource != right->resource)
        return BOTH_STAY;
    if (new->layer >= CH_LAYER_FLAG || old->layer >= CH_LAYER_FLAG)
        return by_layer(new, old);
    return left->amount < right->amount ? NEW_WINS : OLD_WINS;
}

/* clang-format off */
#define KIND(name, compare, ...) [ch_##name##_kind] = {#name, sizeof(ch_##name), compare, {__VA_ARGS__}}
#define FIELD(kind, field, type) {#field, offsetof(ch_##kind, field), FIELD_##type}
#define NEEDED(kind, field) {#field, offsetof(ch_##kind, field), FIELD_TEXT, true}
#define CHOICE(kind, field, ...) \
    {#field, offsetof(ch_##kind, field), FIELD_CHOICE, false, CH_LIST(__VA_ARGS__)}
#define FIELD_1_1(kind, field, type) \
    {#field, offsetof(ch_##kind, field), FIELD_##type, .since_minor = 1}
#define CHOICE_1_1(kind, field, ...) \
    {#field, offsetof(ch_##kind, field), FIELD_CHOICE, false, CH_LIST(__VA_ARGS__), \
     .since_minor = 1}

const struct kind kinds[KIND_COUNT] = {
    KIND(command, by_layer, FIELD(command, argv, LIST)),
    KIND(workdir, by_layer, NEEDED(workdir, path)),
    KIND(image, by_layer,
         NEEDED(image, reference), FIELD(image, tag, TEXT), FIELD(image, required, BOOLEAN),
         FIELD_1_1(image, changes, TEXT), FIELD_1_1(image, sudo, BOOLEAN),
         FIELD_1_1(image, entry_point, LIST),
         FIELD_1_1(image, no_pull, BOOLEAN)),
    KIND(network, by_network, CHOICE(network, mode, "open", "monitored", "filtered", "none")),
    KIND(engine_network, by_layer, NEEDED(engine_network, name)),
    KIND(mount, by_target,
         NEEDED(mount, source), NEEDED(mount, target), CHOICE(mount, access, "ro", "rw", "hidden"),
         FIELD(mount, stands_for, TEXT), CHOICE_1_1(mount, protection, "full", "copy", "none"),
         CHOICE_1_1(mount, travel, "bound", "copy-in", "copy-in-and-back"),
         FIELD_1_1(mount, in_volume, TEXT)),
    KIND(hide, NULL, NEEDED(hide, pattern), FIELD(hide, base, TEXT)),
    KIND(variable, by_variable,
         NEEDED(variable, name), FIELD(variable, value, TEXT),
         CHOICE(variable, join, "replace", "if-unset", "prepend-path", "append-words"),
         FIELD(variable, sensitive, BOOLEAN)),
    KIND(secret, by_secret,
         NEEDED(secret, name), FIELD(secret, value, TEXT), FIELD(secret, hosts, LIST),
         FIELD(secret, header, TEXT), FIELD(secret, git_hosts, LIST)),
    KIND(rule, NULL,
         NEEDED(rule, host), FIELD(rule, paths, LIST), FIELD(rule, methods, LIST),
         FIELD(rule, ports, LIST), FIELD(rule, insecure, BOOLEAN), FIELD(rule, tunnel, BOOLEAN),
         FIELD(rule, deny, BOOLEAN)),
    KIND(gate, NULL,
         CHOICE(gate, use, "service", "host-port", "publish", "engine"), FIELD(gate, port, NUMBER),
         FIELD(gate, path, TEXT), FIELD(gate, host_port, NUMBER),
         CHOICE_1_1(gate, outbound, "none", "commands", "loopback", "network"),
         FIELD_1_1(gate, destinations, LIST)),
    KIND(limit, by_resource,
         CHOICE(limit, resource, "memory", "cpu", "processes"), FIELD(limit, amount, AMOUNT)),
    KIND(engine_flag, NULL, FIELD(engine_flag, argv, LIST), FIELD(engine_flag, known, BOOLEAN)),
    KIND(note, NULL, NEEDED(note, text)),
    KIND(info, by_info, NEEDED(info, name), NEEDED(info, json)),
    KIND(symlink, by_path, NEEDED(symlink, path), NEEDED(symlink, target)),
};
/* clang-format on */
