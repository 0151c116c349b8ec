SUDO_OWN = %D%/program/calls.c %D%/program/calls.h %D%/program/identity.c \
	%D%/program/identity.h %D%/program/main.c %D%/program/tracer.c %D%/program/tracer.h
EXTRA_DIST += $(SUDO_OWN)

if PLUGIN_SUDO
plugin_LTLIBRARIES += %D%/sudo.la
%C%_sudo_la_SOURCES = %D%/sudo.c %D%/files.c %D%/files.h %D%/share.h
%C%_sudo_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_sudo_la_LIBADD = $(IMAGE_STORE_LIB) $(JSON_LIB) $(UTIL)

# It runs in any image, so it is built as the guest is.
if LINUX
sudoexecdir = $(pkglibexecdir)
sudoexec_SCRIPTS = %D%/sudo
CLEANFILES += %D%/sudo
%D%/sudo: $(SUDO_OWN) %D%/share.h plugins/common/image/layout.h sdk/util/base.c sdk/util/file.c \
		sdk/util/path.c sdk/util/socket.c sdk/util/strbuf.c sdk/util/strvec.c sdk/util/text.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GUEST_CC) -I$(srcdir)/plugins $(GUEST_BUILD)
endif
endif
