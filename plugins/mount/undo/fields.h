/*
 * Lists of "key=value" strings, in which a key may repeat. They are the helper's arguments, and the
 * records in the store, where each string ends with a NUL.
 */
#ifndef UNDO_FIELDS_H
#define UNDO_FIELDS_H

#include "util/strvec.h"

/* field_text() returns the key's last value, or NULL. field_number() returns that value as a
 * number, or 0 if it is missing or not a number. */
const char *field_text(const ch_strvec *fields, const char *key);
uint64_t field_number(const ch_strvec *fields, const char *key);
/* Appends every value of the key to `values`. */
void field_values(const ch_strvec *fields, const char *key, ch_strvec *values);
/* Appends "key=value" for each value. A list that starts with NULL adds nothing. */
void fields_add(ch_strvec *fields, const char *key, const char *const *values);
/* Removes every field that has one of these keys, and appends the fields of `source` that do. */
void fields_replace(ch_strvec *fields, const ch_strvec *source, const char *const *keys);

/* Appends the file's fields. Returns 1 on success, 0 if the file does not exist, or -1. */
int fields_read(const char *folder, const char *name, ch_strvec *fields, ch_error *err);
int fields_write(const char *folder, const char *name, const ch_strvec *fields, ch_error *err);

#endif
