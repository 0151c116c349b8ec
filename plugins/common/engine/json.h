/* Reading the JSON of an engine, which is trusted. */
#ifndef CH_ENGINE_JSON_H
#define CH_ENGINE_JSON_H

#include "util/base.h"

#include <cJSON.h>

#define ENGINE_JSON CH_CLEANUP(engine_free_json)

void engine_free_json(cJSON **json);
/* Members by a dotted path. One that is missing gives NULL, "" or false. */
const cJSON *engine_member(const cJSON *json, const char *path);
const char *engine_text(const cJSON *json, const char *path);
bool engine_flag(const cJSON *json, const char *path);
bool engine_list_has(const cJSON *json, const char *path, const char *text);
/* NULL if the file is missing or is not JSON. */
cJSON *engine_read_json(const char *path);

#endif
