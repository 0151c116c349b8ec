/* The conformance kit, which --check-plugin runs. It tests a plugin in child processes of the real
 * program, so that the plugin gets the real ch_host, and so that a crash can be reported as a
 * fault. */
#ifndef CH_KIT_H
#define CH_KIT_H

#include "util/options.h"

/* Prints the result of one check, which passed if `fault` is NULL. Returns the number of faults, 0
 * or 1. */
int kit_report(const ch_host *host, const char *claim, const char *fault);

/* These run with the plugin loaded, in a scratch project, and give the number of faults. */
int kit_check_descriptor(const ch_host *host, const ch_plugin *plugin);
int kit_check_life_cycle(const ch_host *host, const ch_plugin *plugin);
int kit_check_runtime(const ch_host *host, const ch_plugin *plugin);

/* Appends this program's path to `argv`, and the flags for settings that this invocation was
 * given. */
void kit_own_command(const ch_host *host, ch_strvec *argv);

#endif
