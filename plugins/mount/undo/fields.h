/*
 * Lists of "key=value" strings, in which a key may repeat. They are the helper's arguments, and the
 * records in the store, where each string ends with a NUL.
 */
#ifndef UNDO_FIELDS_H
#define UNDO_FIELDS_H

#include "util/strvec.h"

/* The key's last value, or NULL; and the same as a number, or 0. */
const char *field_text(const ch_strvec *fields, const char *key);
uint64_t field_number(const ch_strvec *fields, const char *key);
/* Adds all the key's values. */
void field_values(const ch_strvec *fields, const char *key, ch_strvec *values);
/* Adds one field for each value. */
void fields_add(ch_strvec *fields, const char *key, const char *const *values);
/* Replaces the fields that have one of these keys by those of `source`. */
void fields_take_over(ch_strvec *fields, const ch_strvec *source, const char *const *keys);

/* Gives 1, or 0 if the file does not exist, or -1. */
int fields_read(const char *folder, const char *name, ch_strvec *fields, ch_error *err);
int fields_write(const char *folder, const char *name, const ch_strvec *fields, ch_error *err);

#endif
