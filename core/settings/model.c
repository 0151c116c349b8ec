#include "model.h"

#include "save.h"
#include "settings.h"
#include "util/text.h"

#define OWNER_SETTING "agent.model_for"

static bool names_agent(const char *name, const ch_agent *agent)
{
    const struct declared_agent *named = tables_agent(name);
    return named && &named->agent == agent;
}

static const ch_value *value_in(const char *name, ch_layer layer)
{
    const ch_value *value = settings_next(name, NULL);
    while (value && value->layer != layer)
        value = settings_next(name, value);
    return value;
}

bool model_is_for(const ch_value *value, const ch_agent *agent)
{
    if (ch_equal(value->name, MODEL_SETTING)) {
        const ch_value *owner = value_in(OWNER_SETTING, value->layer);
        return !owner || names_agent(owner->text, agent);
    }
    const char *label = ch_skip_prefix(value->name, "agent ");
    if (!label || !ch_has_suffix(label, ".model"))
        return false;
    CH_AUTO char *name = ch_copy_n(label, strlen(label) - strlen(".model"));
    return names_agent(name, agent);
}

const ch_value *model_of(const ch_agent *agent)
{
    const ch_value *best = NULL;
    /* Within a layer, the agent's own section wins. */
    CH_EACH_STRING (name, CH_LIST(MODEL_SETTING, "agent *.model"))
        for (const ch_value *value = NULL; (value = settings_next(name, value));)
            if (model_is_for(value, agent) && (!best || value->layer >= best->layer))
                best = value;
    return best;
}

static int save_for_default_agent(const ch_host *host, const ch_agent *agent, ch_layer layer,
                                  const char *text, ch_error *err)
{
    if (save_setting(host, MODEL_SETTING, layer, text, err) < 0)
        return -1;
    return save_setting(host, OWNER_SETTING, layer, text && agent ? agent->name : NULL, err);
}

int model_save(const ch_host *host, const ch_agent *agent, ch_layer layer, const char *text,
               const char **file, ch_error *err)
{
    const char *own = agent ? keep("agent %s.model", agent->name) : NULL;
    const ch_value *common = value_in(MODEL_SETTING, layer);
    bool has_section = own && value_in(own, layer);
    bool in_model_conf =
        agent == list_at(&declared_agents, 0) || (!text && common && model_is_for(common, agent));
    *file = in_model_conf && !has_section ? "model.conf" : CONFIG_FILE;
    return in_model_conf && !has_section ? save_for_default_agent(host, agent, layer, text, err)
                                         : save_setting(host, own, layer, text, err);
}
