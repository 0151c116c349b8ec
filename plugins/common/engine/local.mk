# For programs that run inside a sandbox, where there may be no C library and no sanitizer's.
STATIC_COMPILE = -std=gnu11 $(WARNING_CFLAGS)
STATIC_LINK = -all-static $(TRIM_LDFLAGS)

noinst_LTLIBRARIES += %D%/liblive.la
%C%_liblive_la_SOURCES = %D%/live.h %D%/cover.c %D%/pause.c \
	%D%/userns.c %D%/userns.h

if LINUX
pkglibexec_PROGRAMS += %D%/remount
%C%_remount_SOURCES = %D%/remount.c %D%/mount_list.c %D%/mount_list.h
%C%_remount_CFLAGS = $(STATIC_COMPILE)
%C%_remount_LDFLAGS = $(STATIC_LINK)
endif

noinst_LTLIBRARIES += %D%/libengine.la
%C%_libengine_la_SOURCES = %D%/engine.c %D%/engine.h %D%/parts.h %D%/arguments.c %D%/cache.c \
	%D%/clear.c %D%/client.c %D%/diagnose.c %D%/facts.c %D%/images.c %D%/json.c %D%/json.h \
	%D%/account.c %D%/mountinfo.c %D%/oci_runtime.c %D%/oci_setting.h \
	%D%/peer_image.c %D%/remote.c %D%/remote.h %D%/shared_folders.c %D%/volume.c %D%/run.c
%C%_libengine_la_LIBADD = %D%/liblive.la $(CJSON_LIBS)

overssh_execdir = $(pkglibexecdir)/over-ssh
dist_overssh_exec_SCRIPTS = %D%/over-ssh/docker %D%/over-ssh/podman
oversshbin_execdir = $(overssh_execdir)/bin
dist_oversshbin_exec_SCRIPTS = %D%/over-ssh/bin/ssh

pkglibexec_PROGRAMS += %D%/prune-images
%C%_prune_images_SOURCES = %D%/prune.c
%C%_prune_images_LDADD = %D%/libengine.la $(UTIL)
