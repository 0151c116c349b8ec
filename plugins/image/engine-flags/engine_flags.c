/* Sorts the words of SANDBOX_FLAGS into the flags that we know and those that we only pass on. */
#include "engine_flags.h"

#include "util/entries.h"
#include "util/strvec.h"
#include "util/text.h"
#include "util/values.h"

#define ORIGIN .entry.layer = CH_LAYER_FLAG, .entry.origin = "SANDBOX_FLAGS"

enum meaning {
    VARIABLE,
    NETWORK,
    LIMIT,
    HARMLESS /* passed on to the engine, and known not to open the network */
};

/* Each of these flags takes a value. `resource` and `type` are only for a LIMIT. */
static const struct known_flag {
    const char *name;
    enum meaning meaning;
    ch_resource resource;
    ch_type type;
} known_flags[] = {
    {"--env", VARIABLE},
    {"-e", VARIABLE},
    {"--network", NETWORK},
    {"--net", NETWORK},
    {"--memory", LIMIT, CH_RESOURCE_MEMORY, CH_SIZE},
    {"-m", LIMIT, CH_RESOURCE_MEMORY, CH_SIZE},
    {"--cpus", LIMIT, CH_RESOURCE_CPU, CH_DECIMAL},
    {"--pids-limit", LIMIT, CH_RESOURCE_PROCESSES, CH_NUMBER},
    {"--cap-add", HARMLESS},
    {"--cap-drop", HARMLESS},
    {"--ulimit", HARMLESS},
    {"--shm-size", HARMLESS},
    {"--memory-swap", HARMLESS},
};

/* A variable from copilot_here's own --env wins over this one. The core has added those already. */
static int add_variable(const ch_host *host, ch_plan *plan, const ch_value *value, ch_error *err)
{
    CH_AUTO char *name = ch_copy_n(value->text, strcspn(value->text, "="));
    CH_EACH (ch_variable, other, host, plan)
        if (other->entry.layer == CH_LAYER_FLAG && ch_equal(other->name, name) &&
            !ch_equal(other->entry.origin, value->origin))
            return 0;
    return ch_add_passed_variable(host, plan, value, err);
}

static int add_known(const ch_host *host, ch_plan *plan, const struct known_flag *flag,
                     const char *text, ch_error *err)
{
    ch_value value = {.text = text, .layer = CH_LAYER_FLAG, .origin = "SANDBOX_FLAGS"};
    if (flag->meaning == VARIABLE)
        return add_variable(host, plan, &value, err);
    if (flag->meaning == NETWORK && ch_equal(text, "none"))
        return CH_ADD(host, plan, err, ch_network, ORIGIN, .mode = CH_NETWORK_NONE);
    if (flag->meaning == NETWORK)
        return CH_ADD(host, plan, err, ch_engine_network, ORIGIN, .name = text);
    if (flag->meaning == HARMLESS)
        return CH_ADD(host, plan, err, ch_engine_flag, ORIGIN, .argv = CH_LIST(flag->name, text),
                      .known = true);
    if (ch_equal(text, "-1"))
        text = "0"; /* both mean no limit */
    if (ch_parse_value(&(ch_setting){.type = flag->type}, text, &value, err) < 0)
        return ch_fail_within(err, "SANDBOX_FLAGS: %s", flag->name);
    return value.number ? CH_ADD(host, plan, err, ch_limit, ORIGIN, .resource = flag->resource,
                                 .amount = value.number)
                        : 0;
}

/* Finds the known flag that the word starts with. `*attached` is the value if it is part of the
 * word, as in "--env=A", "-e=A" and "-eA", and otherwise NULL. */
static const struct known_flag *recognise(const char *word, const char **attached)
{
    for (const struct known_flag *flag = known_flags; flag < known_flags + CH_COUNT(known_flags);
         flag++) {
        const char *rest = ch_skip_prefix(word, flag->name);
        /* Only a short flag, such as -e, can have its value attached without "=". */
        if (rest && (!*rest || *rest == '=' || flag->name[1] != '-')) {
            *attached = *rest ? rest + (*rest == '=') : NULL;
            return flag;
        }
    }
    return NULL;
}

int engine_flags_add(const ch_host *host, ch_plan *plan, const char *flags, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec words = {0};
    if (ch_strvec_split_quoted(&words, flags, err) < 0)
        return ch_fail_within(err, "SANDBOX_FLAGS");
    for (const char *const *at = ch_strvec_list(&words); *at; at++) {
        const char *word = *at;
        const char *text;
        const struct known_flag *flag = recognise(word, &text);
        /* The engine would take a stray word for the image, and our flags for its command. */
        if (word[0] != '-' || ch_equal(word, "--"))
            return ch_fail(err,
                           "SANDBOX_FLAGS: \"%s\" is not a flag; put a value with spaces in quotes",
                           word);
        if (flag && !text && !(text = *++at))
            return ch_fail(err, "SANDBOX_FLAGS: %s needs a value", flag->name);
        /* Guess that the next word is an unknown flag's value, unless it is a flag too. */
        if (!flag)
            text = at[1] && at[1][0] != '-' && !strchr(word, '=') ? *++at : NULL;
        if (flag ? add_known(host, plan, flag, text, err) < 0
                 : CH_ADD(host, plan, err, ch_engine_flag, ORIGIN, .argv = CH_LIST(word, text)) < 0)
            return -1;
    }
    return 0;
}
