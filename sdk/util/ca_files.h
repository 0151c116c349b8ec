/* The certificate authorities that the user has told their own programs to trust. */
#ifndef CH_UTIL_CA_FILES_H
#define CH_UTIL_CA_FILES_H

#include "util/strvec.h"

/* The variables by which programs are given a PEM file of authorities. */
extern const char *const ch_ca_variables[];

/* Adds, once each, the files that those variables name, those in SSL_CERT_DIR, and those that the
 * user's settings for npm and pip name. A file may be missing, or hold more than certificates. */
void ch_host_ca_files(ch_strvec *paths);
/* Adds the certificate files of a folder and of the folders directly in it. */
void ch_ca_files_in(const char *folder, ch_strvec *paths);

#endif
