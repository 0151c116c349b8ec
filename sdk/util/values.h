/* Turning the text of a setting into a typed value, or into a variable of the plan. */
#ifndef CH_UTIL_VALUES_H
#define CH_UTIL_VALUES_H

#include "util/base.h"

/* Fills in `text` and `number`, or says what was expected. The value may point at `text`. */
int ch_parse_value(const ch_setting *setting, const char *text, ch_value *value, ch_error *err);
/* Adds NAME=VALUE, or NAME with the host's value if it has one, as a sensitive variable. */
int ch_add_passed_variable(const ch_host *host, ch_plan *plan, const ch_value *value,
                           ch_error *err);

#endif
