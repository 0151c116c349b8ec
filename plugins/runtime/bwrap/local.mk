if PLUGIN_BWRAP
plugin_LTLIBRARIES += %D%/bwrap.la
%C%_bwrap_la_SOURCES = %D%/bwrap.c %D%/command.c %D%/command.h %D%/descriptors.h \
	%D%/image.c %D%/image.h
%C%_bwrap_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_bwrap_la_LIBADD = plugins/common/engine/liblive.la $(IMAGE_STORE_LIB) $(JSON_LIB) \
	$(SANDBOX) $(UTIL)

pkglibexec_PROGRAMS += %D%/bwrap-enter
%C%_bwrap_enter_SOURCES = %D%/enter.c
%C%_bwrap_enter_CFLAGS = $(STATIC_COMPILE)
%C%_bwrap_enter_LDFLAGS = $(STATIC_LINK)

# The filter is compiled here, so that no start pays for libseccomp.
EXTRA_DIST += %D%/filter.c
CLEANFILES += %D%/filter %D%/bwrap-filter.bpf
bwrapfilterexecdir = $(pkglibexecdir)
bwrapfilterexec_DATA = %D%/bwrap-filter.bpf
%D%/bwrap-filter.bpf: %D%/filter.c
	$(AM_V_at)$(MKDIR_P) %D%
	$(AM_V_GEN)$(CC) -D_GNU_SOURCE $(STATIC_COMPILE) $(SECCOMP_CFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o %D%/filter $(srcdir)/%D%/filter.c $(SECCOMP_LIBS)
	$(AM_V_at)%D%/filter >$@.new && mv $@.new $@
endif
