/* Three ways to give a sandbox an image whose files belong to the user. */
#ifndef CH_SUDO_FILES_H
#define CH_SUDO_FILES_H

#include "common/image/store.h"

#define SUDO_PROGRAM CH_SANDBOX_SHARE "/bin/sudo"
#define SUDO_LASTING_FOLDER "sudo-1" /* in ch_place.lasting; the number is the layout's version */

/* For one run: the runtime lays a folder over the stored image. */
int files_by_overlay(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err);
/* For one run: the engine imports the stored image once, and its container holds the changes. */
int files_by_import(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err);
/* For a named sandbox: the image's folders are copied once, and mounted at each start. */
int files_by_copy(const ch_host *host, ch_plan *plan, const stored_image *image, ch_error *err);

#endif
