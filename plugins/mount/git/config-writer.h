/* The format of a config's copy, shared by config-copy.c and the library config-writer.c. */
#ifndef CH_GIT_CONFIG_WRITER_H
#define CH_GIT_CONFIG_WRITER_H

/* The first line of a config's copy is this, and then the path where the copy is writable. */
#define CONFIG_COPY_MARK "# The sandbox's copy of this file. Git writes it through "
#define CONFIG_COPY_LIMIT (512 << 10)

#endif
