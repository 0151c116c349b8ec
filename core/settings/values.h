/* Turning a setting's text into a typed value. */
#ifndef CH_CORE_VALUES_H
#define CH_CORE_VALUES_H

#include "util/base.h"

/* Fills in `text` and `number`, or says what was expected. */
int value_parse(const ch_setting *setting, const char *text, ch_value *value, ch_error *err);

#endif
