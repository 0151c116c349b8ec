if PLUGIN_PODMAN
plugin_LTLIBRARIES += %D%/podman.la
%C%_podman_la_SOURCES = %D%/podman.c
%C%_podman_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_podman_la_LIBADD = plugins/common/engine/libengine.la $(UTIL)
endif
