/* Describes, for the approval prompt, how a project's network.json differs from the one that would
 * apply without it, which is called `base` here. */
#include "airlock.h"

#include "rules/address.h"

static bool is_covered(const rule *item, const rule_set *set)
{
    EACH_RULE (other, set)
        if (rule_covers(other, item))
            return true;
    return false;
}

static void describe_switches(const ch_host *host, const network_file *file,
                              const network_file *base, ch_effects *effects)
{
    if (network_file_enforces(file))
        host->effect(effects, CH_EFFECT_PROTECTION, "turn Airlock on and enforce its rules");
    if (file->switches.enabled)
        host->effect(effects, CH_EFFECT_PROTECTION, "keep credentials outside the sandbox");
    if (network_file_enforces(file) && !file->switches.inherit)
        host->effect(effects, CH_EFFECT_PROTECTION, "leave out Airlock's default rules");

    if (base->switches.enabled && !file->switches.enabled)
        host->effect(effects, CH_EFFECT_GRANT, "switch Airlock off, and open the network");
    else if (network_file_enforces(base) && file->switches.monitor)
        host->effect(effects, CH_EFFECT_GRANT, "have Airlock only monitor, and block no host");
    if (file->switches.inherit && !base->switches.inherit)
        host->effect(effects, CH_EFFECT_GRANT, "bring back Airlock's default rules");
}

static void describe_limit(const ch_host *host, bool on, bool on_in_base, const char *what,
                           ch_effects *effects)
{
    if (on)
        host->effect(effects, CH_EFFECT_PROTECTION, "have Airlock %s", what);
    else if (on_in_base)
        host->effect(effects, CH_EFFECT_GRANT, "no longer have Airlock %s", what);
}

/* `narrows` says that the file enforces and that the network would be open without it. An allowed
 * public host is then only an exception to the file's own protection. In every other case it is a
 * grant, even in a file that does not enforce, since its rules apply under --airlock. */
static void describe_allowance(const ch_host *host, const rule *item, bool narrows,
                               ch_effects *effects)
{
    CH_AUTO char *text = rule_text(item);
    if (host_classify(item->host) != ADDRESS_PUBLIC)
        host->effect(effects, CH_EFFECT_GRANT,
                     "let the sandbox reach this machine or a private network at %s", text);
    else
        host->effect(effects, narrows ? CH_EFFECT_EXCEPTION : CH_EFFECT_GRANT,
                     "let Airlock allow %s", text);
}

/* An allowing rule can also be a protection, because it replaces the default rules for its host.
 * Which hosts have default rules depends on the agent, which is not known yet. */
static void describe_defaults(const ch_host *host, const network_file *file,
                              const network_file *base, bool narrows, ch_effects *effects)
{
    EACH_RULE (item, &file->rules)
        if (network_file_enforces(file) && network_file_replacer(file, item->host) == item)
            host->effect(effects, CH_EFFECT_PROTECTION, "replace any default rules for %s",
                         item->host);
    if (!file->switches.inherit || !base->switches.inherit)
        return;
    EACH_RULE (item, &base->rules)
        if (network_file_replacer(base, item->host) == item &&
            !network_file_replacer(file, item->host))
            host->effect(effects, narrows ? CH_EFFECT_EXCEPTION : CH_EFFECT_GRANT,
                         "bring back any default rules for %s", item->host);
}

int network_file_describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                          ch_error *err)
{
    AUTO_FILE network_file file = {0}, base = {0};
    if (network_file_read(source, &file, err) < 0)
        return -1;
    if (source->layer <= CH_LAYER_GLOBAL)
        return 0;
    if (network_file_choose(host, source, true, &base, err) < 0)
        return -1;
    describe_switches(host, &file, &base, effects);
    describe_limit(host, file.github_read_only, base.github_read_only, "keep GitHub read-only",
                   effects);
    describe_limit(host, file.github_origin_only, base.github_origin_only,
                   "keep GitHub to the origin repository", effects);

    bool narrows = network_file_enforces(&file) && !network_file_enforces(&base);
    describe_defaults(host, &file, &base, narrows, effects);
    EACH_RULE (item, &file.rules) {
        CH_AUTO char *denial = item->deny ? rule_text(item) : NULL;
        if (denial)
            host->effect(effects, CH_EFFECT_PROTECTION, "have Airlock deny %s", denial);
        else if (!is_covered(item, &base.rules))
            describe_allowance(host, item, narrows, effects);
    }
    CH_EACH_STRING (name, ch_strvec_list(&file.presets))
        if (!ch_list_has(ch_strvec_list(&base.presets), name))
            host->effect(effects, CH_EFFECT_GRANT,
                         "let the sandbox fetch from your %s registries, with your sign-in", name);
    EACH_RULE (item, &base.rules) {
        CH_AUTO char *lost = item->deny && !is_covered(item, &file.rules) ? rule_text(item) : NULL;
        if (lost)
            host->effect(effects, CH_EFFECT_GRANT, "drop Airlock's denial of %s", lost);
    }
    return 0;
}

int network_file_pin(const ch_host *host, bool renew, ch_error *err)
{
    AUTO_FILE network_file file = {0}, base = {0};
    if (network_file_choose(host, NULL, true, &file, err) < 0)
        return -1;
    bool hosts_skip_approval = network_file_enforces(&file) && file.source->layer > CH_LAYER_GLOBAL;
    if (hosts_skip_approval && network_file_choose(host, file.source, true, &base, err) < 0)
        return -1;
    hosts_skip_approval = hosts_skip_approval && !network_file_enforces(&base);
    CH_AUTO char *key = ch_format("the source of --airlock's rules in %s", host->paths->current);
    /* When no such file applies, the value is renewed without asking. Losing the file's hosts only
     * narrows access, and the user is asked separately about a protection that has gone. */
    const char *approved = "what you have approved";
    ch_pin pin = {sizeof pin, key, hosts_skip_approval ? file.source->path : approved,
                  .renew = renew || !hosts_skip_approval};
    EACH_RULE (item, &file.rules)
        if (!item->deny)
            pin.first = approved;
    if (host->pin(host, &pin, err) < 0)
        return ch_fail_adding(err,
                              "\nGive --airlock with it. --show-airlock-rules lists the rules.");
    return 0;
}
