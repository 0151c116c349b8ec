# For programs that run inside a sandbox, where there may be no C library and no sanitizer's.
STATIC_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)
STATIC_LDFLAGS = -all-static $(TRIM_LDFLAGS)

noinst_LTLIBRARIES += %D%/liblive.la
%C%_liblive_la_SOURCES = %D%/live.h %D%/cover.c %D%/pause.c %D%/userns.c %D%/userns.h

if LINUX
pkglibexec_PROGRAMS += %D%/remount
%C%_remount_SOURCES = %D%/remount.c
%C%_remount_CFLAGS = $(STATIC_CFLAGS)
%C%_remount_LDFLAGS = $(STATIC_LDFLAGS)
endif
