/* The option tables as people see them, for the help, the manual and completions. */
#ifndef CH_UTIL_OPTIONS_H
#define CH_UTIL_OPTIONS_H

#include "util/strvec.h"

/* The group of the commands about the program itself, which is listed last. */
#define CH_PROGRAM_GROUP "This program"

/* The type of ch_option.run. */
typedef int ch_command_function(const ch_host *host, const ch_option *option, const char *argument,
                                ch_error *err);

/* The options that are not hidden, group by group, with a final NULL. Free the array. */
const ch_option **ch_listed_options(const ch_host *host);
/* What follows the option's name in a synopsis: " NAME", " [ID]", "[=json]" or nothing. */
char *ch_option_argument(const ch_option *option);

#endif
