if PLUGIN_PORTS
plugin_LTLIBRARIES += %D%/ports.la
%C%_ports_la_SOURCES = %D%/ports.c %D%/serve.c %D%/serve.h
%C%_ports_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_ports_la_LIBADD = $(UTIL)

pkglibexec_PROGRAMS += %D%/ports-relay
%C%_ports_relay_SOURCES = %D%/relay.c
%C%_ports_relay_LDADD = $(CONFINE_LIB) $(UTIL)
endif
