if PLUGIN_DOCKER
plugin_LTLIBRARIES += %D%/docker.la
%C%_docker_la_SOURCES = %D%/docker.c
%C%_docker_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_docker_la_LIBADD = plugins/common/engine/libengine.la $(UTIL)
endif
