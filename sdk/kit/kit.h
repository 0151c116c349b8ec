/*
 * The conformance kit behind --check-plugin. The plugin is tried in child processes of the real
 * program, so that it meets the real host, and so that a crash is a finding.
 */
#ifndef CH_KIT_H
#define CH_KIT_H

#include "util/options.h"

/* Prints one finding: it holds if `fault` is NULL. Gives the number of faults, 0 or 1. */
int kit_report(const ch_host *host, const char *claim, const char *fault);

/* These run with the plugin loaded, in a scratch project, and give the number of faults. */
int kit_check_descriptor(const ch_host *host, const ch_plugin *plugin);
int kit_check_life_cycle(const ch_host *host, const ch_plugin *plugin);
int kit_check_runtime(const ch_host *host, const ch_plugin *plugin);

/* Starts a command line for this program, with the flags that this invocation was given. */
void kit_own_command(const ch_host *host, ch_strvec *argv);

#endif
