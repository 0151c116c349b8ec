/* Collects, sorts, shows and saves the report at exit: the changed files that can make the host run
 * a program. */
#ifndef CH_REPORT_FINDINGS_H
#define CH_REPORT_FINDINGS_H

#include "common/report/places.h"
#include "util/options.h"

/* Start it as {0}. */
typedef struct report_findings {
    struct report_finding *items;
    size_t count;
} report_findings;

void findings_add(const ch_host *host, report_findings *findings, const char *path,
                  const report_place *place);
/* Prints the findings as a warning, riskiest first, and saves the whole list for --show-report. */
void findings_report(const ch_host *host, report_findings *findings);
void findings_free(report_findings *findings);

/* The command --show-report. */
ch_command_function findings_show_saved;

#endif
