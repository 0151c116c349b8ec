#include "shape.h"

#include "base/paths.h"
#include "command_line/request.h"
#include "plan.h"
#include "runtimes.h"
#include "settings/effects.h"
#include "settings/settings.h"
#include "util/digest.h"
#include "util/text.h"

#define SIGN_IN "the sign-in %s"

static bool is_from_file(const ch_entry *entry)
{
    return entry->layer != CH_LAYER_DEFAULT && entry->layer != CH_LAYER_FLAG;
}

static enum shape_class class_of(const struct value *value)
{
    const ch_setting *setting = &value->declared->setting;
    bool live = setting->flags & CH_SETTING_LIVE;
    if (value->public.layer == CH_LAYER_DEFAULT)
        return SHAPE_SILENT;
    if (value->public.layer == CH_LAYER_FLAG)
        return live ? SHAPE_SILENT : SHAPE_FLAG;
    bool opposite = value_is_opposite_of_grant(value);
    if (setting->grant && !opposite)
        return live ? SHAPE_LIVE_GRANT : SHAPE_GRANT;
    return opposite || setting->flags & CH_SETTING_PROTECTS ? SHAPE_PROTECTION : SHAPE_OTHER;
}

static void describe_settings(ch_strvec *facts)
{
    EACH (const struct value, value, &setting_values) {
        const ch_value *public = &value->public;
        uint32_t flags = value->declared->setting.flags;
        bool counts = flags & CH_SETTING_LIST ? value_is_usable(value)
                                              : settings_value(public->name) == public;
        if (counts && !(flags & (CH_SETTING_PER_COMMAND | CH_SETTING_AT_START)))
            ch_strvec_pushf(facts, "%c%s = %s", class_of(value), public->name, public->text);
    }
    ch_strvec_pushf(facts, "%cruntime.name = %s", SHAPE_PROTECTION, runtimes_chosen()->info->name);
}

/* The whole rule, so that one that was narrowed counts as another. */
static const char *rule_text(const ch_rule *rule)
{
    ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%s%s",
                     rule->tunnel     ? "tcp://"
                     : rule->insecure ? "http://"
                                      : "",
                     rule->host);
    CH_EACH_STRING (port, rule->ports)
        ch_strbuf_printf(&text, " :%s", port);
    CH_EACH_STRING (method, rule->methods)
        ch_strbuf_printf(&text, " %s", method);
    CH_EACH_STRING (path, rule->paths)
        ch_strbuf_printf(&text, " %s", path);
    return keep_own(ch_strbuf_take(&text));
}

/* The plan says only that the sandbox may use an engine. What it may do there is in the policers'
 * settings files, so their grants are listed too. */
static void describe_engine_use(ch_strvec *facts)
{
    ch_strvec_pushf(facts, "%cthe use of a container engine", SHAPE_GRANT);
    EACH (const struct source, source, &sources) {
        ch_effects effects;
        if (source->file->owner->info->kind != CH_KIND_POLICER ||
            settings_describe(source, &effects, &(ch_error){0}) < 0)
            continue;
        EACH (const struct effect, effect, &effects.items)
            if (effect->kind == CH_EFFECT_GRANT)
                ch_strvec_pushf(facts, "%cthe permission to %s", SHAPE_LIVE_GRANT, effect->text);
    }
}

static void describe_network(const ch_plan *plan, ch_strvec *facts)
{
    static const char *const modes[] = {[CH_NETWORK_MONITORED] = "a monitored network",
                                        [CH_NETWORK_FILTERED] = "a filtered network",
                                        [CH_NETWORK_NONE] = "no network"};
    /* Each mode also gives the protection of the wider modes, so those are listed too. */
    for (ch_network_mode mode = plan_network(plan); mode > CH_NETWORK_OPEN; mode--)
        ch_strvec_pushf(facts, "%c%s", SHAPE_PROTECTION, modes[mode]);
    PLAN_EACH (ch_rule, rule, plan) {
        bool from_agent = rule->entry.layer == CH_LAYER_DEFAULT;
        if (rule->deny && !from_agent)
            ch_strvec_pushf(facts, "%ca rule that denies %s", SHAPE_PROTECTION, rule_text(rule));
        else if (!rule->deny && plan_network(plan) == CH_NETWORK_FILTERED)
            ch_strvec_pushf(facts, "%ca rule that allows %s",
                            from_agent && request.agent  ? SHAPE_NEED
                            : is_from_file(&rule->entry) ? SHAPE_LIVE_GRANT
                                                         : SHAPE_SILENT,
                            from_agent ? rule->host : rule_text(rule));
    }
    PLAN_EACH (ch_gate, gate, plan)
        if (gate->use == CH_GATE_ENGINE)
            describe_engine_use(facts);
}

static void describe_files(const ch_plan *plan, ch_strvec *facts)
{
    PLAN_EACH (ch_mount, mount, plan)
        if (ch_equal(mount->entry.role, CH_ROLE_EXTRA) && mount->entry.layer != CH_LAYER_DEFAULT)
            ch_strvec_pushf(facts, "%cthe %s mount of %s at %s",
                            is_from_file(&mount->entry) ? SHAPE_GRANT : SHAPE_FLAG,
                            mount->access == CH_ACCESS_READ_WRITE ? "read-write" : "read-only",
                            mount->source, mount->target);
    PLAN_EACH (ch_hide, hide, plan) {
        bool elsewhere =
            hide->base && !ch_equal(hide->base, paths.current) && !strchr("/~", hide->pattern[0]);
        ch_strvec_pushf(facts, "%cthe hidden path %s%s%s", SHAPE_PROTECTION, hide->pattern,
                        elsewhere ? " in " : "", elsewhere ? hide->base : "");
    }
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    if (image)
        ch_strvec_pushf(facts, "%cimage.name = %s", SHAPE_OTHER, image->reference);
}

/* These come from the environment, which no sandbox remembers. */
static void describe_engine_flags(const ch_plan *plan, ch_strvec *facts)
{
    PLAN_EACH (ch_engine_flag, flag, plan) {
        CH_AUTO char *words = ch_list_join(flag->argv, " ");
        ch_strvec_pushf(facts, "%c%s %s", SHAPE_FLAG, flag->entry.origin, words);
    }
    PLAN_EACH (ch_engine_network, network, plan)
        ch_strvec_pushf(facts, "%cthe network %s", SHAPE_FLAG, network->name);
    PLAN_EACH (ch_limit, limit, plan)
        if (limit->entry.layer == CH_LAYER_FLAG)
            ch_strvec_pushf(facts, "%cthe limit of %llu from %s", SHAPE_FLAG,
                            (unsigned long long)limit->amount, limit->entry.origin);
}

/* A policer gets the secrets that it keeps outside only when the sandbox starts. So the digest of
 * each is a fact, and a changed secret needs a restart. */
static void describe_agent(const ch_plan *plan, ch_strvec *facts)
{
    if (request.agent)
        ch_strvec_pushf(facts, "%cthe agent %s", SHAPE_NEED, request.agent->name);
    PLAN_EACH (ch_secret, secret, plan) {
        CH_AUTO char *digest =
            secret->value ? ch_digest(secret->value, strlen(secret->value)) : NULL;
        if (secret->entry.flags & CH_ENTRY_PENDING)
            ch_strvec_pushf(facts, "%c" SIGN_IN, SHAPE_OPTIONAL_NEED, secret->name);
        else if (digest && (secret->entry.flags & CH_ENTRY_CLAIMED))
            ch_strvec_pushf(facts, "%cthis value of %s (digest %.8s)", SHAPE_NEED, secret->name,
                            digest);
    }
}

void shape_describe(const ch_plan *plan, ch_strvec *facts)
{
    describe_settings(facts);
    describe_network(plan, facts);
    describe_files(plan, facts);
    describe_engine_flags(plan, facts);
    describe_agent(plan, facts);
}

void shape_drop_missing_sign_ins(const ch_plan *prepared, ch_strvec *facts)
{
    for (size_t i = 0; i < facts->count; i++) {
        bool missing = facts->items[i][0] == SHAPE_OPTIONAL_NEED;
        PLAN_EACH (ch_secret, secret, prepared) {
            CH_AUTO char *fact = ch_format(SIGN_IN, secret->name);
            missing = missing && !ch_equal(facts->items[i] + 1, fact);
        }
        if (missing)
            facts->items[i][1] = '\0';
    }
}

/* Compares the texts of two facts, without their first character, which is the class. */
static int compare_facts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left + 1, *(char *const *)right + 1);
}

static bool has_fact(const ch_strvec *facts, const char *fact)
{
    return facts->count && bsearch(&fact, facts->items, facts->count, sizeof fact, compare_facts);
}

static const char **slot_for_new(struct shape_difference *difference, char class)
{
    switch (class) {
    case SHAPE_FLAG:
        return &difference->flag;
    case SHAPE_PROTECTION:
        return &difference->protection;
    case SHAPE_NEED:
        return &difference->need;
    case SHAPE_OPTIONAL_NEED:
        return &difference->optional_need;
    case SHAPE_GRANT:
    case SHAPE_OTHER:
        return &difference->other;
    default:
        return NULL;
    }
}

static const char **slot_for_gone(struct shape_difference *difference, char class)
{
    if (class == SHAPE_GRANT || class == SHAPE_LIVE_GRANT)
        return &difference->withdrawn_grant;
    return class == SHAPE_PROTECTION || class == SHAPE_OTHER ? &difference->other : NULL;
}

struct shape_difference shape_compare(ch_strvec *today, ch_strvec *running)
{
    struct shape_difference difference = {0};
    ch_strvec *lists[] = {today, running};
    for (size_t side = 0; side < 2; side++)
        if (lists[side]->count)
            qsort(lists[side]->items, lists[side]->count, sizeof(char *), compare_facts);
    for (size_t side = 0; side < 2; side++) {
        CH_EACH_STRING (fact, ch_strvec_list(lists[side])) {
            const char **slot = (side ? slot_for_gone : slot_for_new)(&difference, fact[0]);
            if (slot && !*slot && !has_fact(lists[!side], fact))
                *slot = fact + 1;
        }
    }
    return difference;
}

char *shape_port(const ch_gate *gate)
{
    if (gate->use != CH_GATE_PUBLISH && gate->use != CH_GATE_HOST_PORT)
        return NULL;
    return ch_format("%s %u:%u", gate->use == CH_GATE_PUBLISH ? "publish" : "host-port",
                     gate->host_port, gate->port);
}
