/*
 * The image store on disk, in the user's cache folder. The version is in the folder's name.
 *
 *     images-1/unpacked/ID/   one image, by the SHA-256 of its configuration
 *     images-1/names/KEY      JSON: a reference, the ID that it stands for, and its source
 *     images-1/locks/KEY      held while that reference is fetched
 *     images-1/work/KEY/      what is being fetched; it moves to unpacked/ by one rename
 *
 * KEY is a digest of the reference. A run holds a shared lock on its image's folder.
 */
#ifndef CH_COMMON_IMAGE_LAYOUT_H
#define CH_COMMON_IMAGE_LAYOUT_H

#define IMAGE_STORE_FOLDER "images-1"

/* In an image's folder. */
#define IMAGE_ROOT "root"
#define IMAGE_CONFIG "config.json"
/* The paths that only a real root could write to, because of their modes. One a line. */
#define IMAGE_READ_ONLY_LIST "read-only"

/* In a work folder: either what `skopeo copy` leaves in dir:, or what an engine's `save` writes. */
#define IMAGE_DOWNLOAD "download"
#define IMAGE_SAVED "saved.tar"
#define IMAGE_RESULT "image"

/* Every stored file is the user's. Where the image names an owner other than root, this extended
 * attribute holds it as "UID:GID". */
#define IMAGE_OWNER_ATTRIBUTE "user.copilot_here.owner"

#endif
