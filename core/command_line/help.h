/* --help, made from the option tables, and --version. */
#ifndef CH_CORE_HELP_H
#define CH_CORE_HELP_H

#include "util/options.h"

ch_command_function help_print, help_print_version;

#endif
