/* The words that a shell offers, from the option tables. */
#ifndef CH_SHELLS_COMPLETE_H
#define CH_SHELLS_COMPLETE_H

#include "util/options.h"

/* Prints "WORD<tab>HELP" for each word that may follow the argument. */
ch_command_function complete_after;

#endif
