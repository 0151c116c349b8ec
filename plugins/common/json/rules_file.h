/* What network.json and docker-broker.json have in common: four top-level switches, and the
 * commands that edit such a file. */
#ifndef CH_JSON_RULES_FILE_H
#define CH_JSON_RULES_FILE_H

#include "common/json/json.h"

typedef struct rules_switches {
    bool enabled;
    bool monitor; /* "mode" is "monitor", and not "enforce" */
    bool logging;
    bool inherit; /* the default rules apply too */
} rules_switches;

/* The start of such a file's table of fields. */
/* clang-format off */
#define RULES_FILE_FIELDS                                                                          \
    {"enabled", JSON_BOOLEAN}, {"mode", JSON_STRING}, {"enable_logging", JSON_BOOLEAN, "logging"}, \
    {"inherit_default_rules", JSON_BOOLEAN, "inherit"}
/* clang-format on */

/* Parses the file, which must not be blank, checks its top-level fields and reads the switches.
 * The error gives the line, and not the file's name. */
int rules_file_parse(const char *text, const json_field *fields, json_document *document,
                     rules_switches *switches, ch_error *err);

typedef struct rules_file {
    const char *name;    /* the name of a declared ch_file, whose `describe` checks what is saved */
    const char *title;   /* the feature's name in messages, such as "Airlock" */
    const char *initial; /* the text of a new file, when there is no global one to start from */
    /* Optional: finds the file that is in force now, such as a parent folder's. A new local file
     * starts as a copy of that one. Without this function, it starts as a copy of the global
     * file. */
    int (*replaced)(const ch_host *host, const ch_source **source, ch_error *err);
} rules_file;

/* Edits the parsed file in place. `fresh` is true if the file did not exist before. */
typedef int rules_change(const ch_host *host, cJSON *root, bool fresh, void *data, ch_error *err);

/* Changes the global or local file. A local file replaces the global one whole, so a new one
 * starts as a copy of that. */
int rules_file_change(const ch_host *host, const rules_file *file, ch_layer layer,
                      rules_change *change, void *data, ch_error *err);
/* Sets "enabled" and tells the user. If `ask_mode` is true and a new file is being enabled, it also
 * asks the user, where it can, to choose between enforce and monitor. */
int rules_file_enable(const ch_host *host, const rules_file *file, ch_layer layer, bool enabled,
                      bool ask_mode, ch_error *err);
/* Opens a private copy in the user's editor, and saves it if it is valid. */
int rules_file_edit(const ch_host *host, const rules_file *file, ch_layer layer, ch_error *err);

#endif
