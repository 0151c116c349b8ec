/*
 * How the plugin and its helper program talk.
 *
 *     undo-helper COMMAND STORE KEY=VALUE...
 *
 * The helper's standard output is a series of messages: one letter, a text and a NUL. It exits with
 * 0, with HELPER_INCOMPLETE if some change was not made, or with HELPER_FAILED after an error.
 */
#ifndef UNDO_PROTOCOL_H
#define UNDO_PROTOCOL_H

enum {
    HELPER_INCOMPLETE = 1,
    HELPER_FAILED = 2,
};

enum {
    HELPER_OUTPUT_FD = 3,   /* the user's standard output, for listings */
    HELPER_PROGRESS_FD = 4, /* the user's standard error */
};

typedef enum message_kind {
    MESSAGE_INFO = 'I',
    MESSAGE_WARNING = 'W',
    MESSAGE_ERROR = 'E',
    MESSAGE_ANSWER = 'A', /* a "key=value" result for the plugin, not shown to the user */
} message_kind;

#endif
