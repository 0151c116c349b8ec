if PLUGIN_TOOLCHAIN
plugin_LTLIBRARIES += %D%/toolchain.la
%C%_toolchain_la_SOURCES = %D%/toolchain.c %D%/caches.c %D%/caches.h %D%/installed.c %D%/installed.h \
	%D%/local_bin.c %D%/local_bin.h %D%/pnpm.c %D%/pnpm.h
%C%_toolchain_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_toolchain_la_LIBADD = $(GIT) $(UTIL)

toolchaindir = $(pkgdatadir)/toolchain
dist_toolchain_DATA = %D%/maven-settings.xml
endif
