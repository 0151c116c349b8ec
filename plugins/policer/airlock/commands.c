/* The commands that switch, edit, show and explain the rules. */
#include "airlock.h"

#include "rules/address.h"
#include "util/text.h"

/* Finds the file that a new network.json starts as a copy of. It fails if that file is not approved
 * yet, since saving a copy would approve its content without asking. */
static int replaced_file(const ch_host *host, const ch_source **source, ch_error *err)
{
    AUTO_FILE network_file approved = {0}, written = {0};
    if (network_file_choose(host, NULL, false, &approved, err) < 0 ||
        network_file_choose(host, NULL, true, &written, err) < 0)
        return -1;
    if (written.source != approved.source)
        return ch_fail(err, "it would start as a copy of a parent folder's, which is not approved; "
                            "run copilot_here --trust first");
    *source = approved.source;
    return 0;
}

const rules_file network_rules_file = {
    .name = NETWORK_FILE,
    .title = "Airlock",
    .initial = "{\n"
               "  \"enabled\": false,\n"
               "  \"mode\": \"enforce\",\n"
               "  \"enable_logging\": false,\n"
               "  \"inherit_default_rules\": true,\n"
               "  \"allowed_rules\": []\n"
               "}\n",
    .replaced = replaced_file,
};

int command_enable(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                   ch_error *err)
{
    if (rules_file_enable(host, &network_rules_file, option->layer, true, true, err) < 0)
        return -1;
    return option->layer == CH_LAYER_LOCAL ? network_file_pin(host, true, err) : 0;
}

int command_disable(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                    ch_error *err)
{
    return rules_file_enable(host, &network_rules_file, option->layer, false, false, err);
}

int command_edit(const ch_host *host, const ch_option *option, CH_UNUSED const char *argument,
                 ch_error *err)
{
    if (rules_file_edit(host, &network_rules_file, option->layer, err) < 0)
        return -1;
    return option->layer == CH_LAYER_LOCAL ? network_file_pin(host, true, err) : 0;
}

int simulate_run(const ch_host *host, ch_error *err)
{
    ch_plan *plan;
    ((airlock *)host->state)->simulating = true;
    return host->build_plan(host, &plan, err);
}

int read_user_url(const char *text, bool pattern, url *target, ch_error *err)
{
    CH_AUTO char *whole = ch_format("%s%s", strstr(text, "://") ? "" : "https://", text);
    const char *fault = url_parse(whole, pattern, target);
    return fault ? ch_fail(err, "\"%s\" is not a valid host name or URL: %s", text, fault) : 0;
}

static void print_rule(const char *label, const rule *item)
{
    CH_AUTO char *text = rule_text(item);
    CH_AUTO char *origin = ch_printable(item->origin, false);
    printf("%s%s, from %s\n", label, text, origin);
}

static void print_state(const network_file *file)
{
    CH_AUTO char *path = ch_printable(file->source ? file->source->path : "", false);
    printf("Airlock is %s, in %s mode, with logging %s.\n",
           file->switches.enabled ? "enabled" : "disabled",
           file->switches.monitor ? "monitor" : "enforce",
           file->switches.logging || file->switches.monitor ? "on" : "off");
    if (file->source)
        printf("Its settings are %s: %s\n", ch_layer_name(file->source->layer), path);
}

int command_show(const ch_host *host, CH_UNUSED const ch_option *option,
                 CH_UNUSED const char *argument, ch_error *err)
{
    const airlock *state = host->state;
    const network_file *file = &state->file;
    const rule_set *rules = &state->rules;
    AUTO_FILE network_file written = {0};
    if (simulate_run(host, err) < 0) {
        ch_error cause = *err;
        if (network_file_choose(host, NULL, true, &written, err) < 0)
            return -1;
        host->say(host, CH_LEVEL_WARNING, "only the file is shown, since a run would fail: %s",
                  cause.message);
        file = &written;
        rules = &written.rules;
    }
    print_state(file);
    EACH_RULE (item, rules)
        print_rule(item->deny ? "deny  " : "allow ", item);
    return 0;
}

static void print_caveats(const airlock *state, const url *target, const verdict *result)
{
    if (!result->allowed && !result->rule) {
        CH_AUTO char *argument = rule_argument(target);
        printf("To allow it: copilot_here --allow-host %s\n", argument);
    }
    if (!state->file.switches.enabled)
        puts("Airlock is disabled here, so this holds only for a run with --airlock.");
    else if (!result->allowed && state->file.switches.monitor)
        puts("Airlock only monitors here, so a public host would be let through and logged.");
}

int command_explain(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                    ch_error *err)
{
    const airlock *state = host->state;
    size_t word = strspn(argument, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    bool has_method = word && argument[word] == ' ';
    CH_AUTO char *method = has_method ? ch_copy_n(argument, word) : ch_copy("GET");
    AUTO_URL url target = {0};
    if (read_user_url(argument + (has_method ? word + 1 : 0), false, &target, err) < 0 ||
        simulate_run(host, err) < 0)
        return -1;

    verdict result = rules_judge_tunnel(&state->rules, &target);
    if (!result.allowed || !target.secure)
        result = rules_judge(&state->rules, method, &target);
    if (result.allowed && !result.named && host_classify(target.host) != ADDRESS_PUBLIC)
        result = (verdict){.why = "a wildcard reaches only public hosts"};
    CH_AUTO char *place = rule_argument(&target);
    CH_AUTO char *path = ch_printable(target.path.sent, false);
    printf("%s %s %s%s: %s\n", result.allowed ? "ALLOW" : "BLOCK", method, place, path, result.why);
    if (result.rule)
        print_rule("The rule: ", result.rule);
    if (result.allowed && result.graphql)
        print_rule("Its GraphQL is read too, because of the denial of ", result.graphql);
    print_caveats(state, &target, &result);
    return !result.allowed;
}
