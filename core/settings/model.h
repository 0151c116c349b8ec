/*
 * A saved model belongs to one agent. The default agent's is in model.conf, and model-agent.conf
 * beside it names that agent. Without the second file, model.conf holds for every agent. Any other
 * agent's model is in config.ini, under [agent NAME].
 */
#ifndef CH_CORE_MODEL_H
#define CH_CORE_MODEL_H

#include "util/base.h"

#define MODEL_SETTING "agent.model"

/* Whether the value is a model, and is meant for this agent. */
bool model_is_for(const ch_value *value, const ch_agent *agent);
/* The value that wins for the agent, or NULL. */
const ch_value *model_of(const ch_agent *agent);
/* Saves the agent's model, or with NULL removes it. `file` gets the name of the file that holds
 * it. */
int model_save(const ch_host *host, const ch_agent *agent, ch_layer layer, const char *text,
               const char **file, ch_error *err);

#endif
