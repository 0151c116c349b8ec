if PLUGIN_AIRLOCK
AIRLOCK_RULES_FILES = \
	%D%/rules/address.c %D%/rules/address.h \
	%D%/rules/channel.c %D%/rules/channel.h \
	%D%/rules/judge.c %D%/rules/rules.c %D%/rules/rules.h \
	%D%/rules/path.c %D%/rules/url.c %D%/rules/url.h

# The parts of the proxy that touch no socket.
AIRLOCK_JUDGING_FILES = \
	%D%/proxy/authority.c %D%/proxy/authority.h %D%/proxy/trust.c \
	%D%/proxy/company.c %D%/proxy/company.h \
	%D%/proxy/credentials.c %D%/proxy/credentials.h \
	%D%/proxy/proxy.h %D%/proxy/record.c %D%/proxy/requests.c \
	%D%/proxy/tls.c %D%/proxy/tls.h

noinst_LTLIBRARIES += %D%/librules.la
%C%_librules_la_SOURCES = $(AIRLOCK_RULES_FILES)

plugin_LTLIBRARIES += %D%/airlock.la
%C%_airlock_la_SOURCES = \
	%D%/airlock.c %D%/airlock.h %D%/allow.c %D%/commands.c %D%/effects.c %D%/engine_network.c \
	%D%/environment.c %D%/in_force.c %D%/launch.c %D%/learn.c %D%/network_file.c %D%/secrets.c
%C%_airlock_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_airlock_la_LIBADD = %D%/librules.la $(JSON_LIB) $(GIT) $(UTIL)

pkglibexec_PROGRAMS += %D%/airlock-proxy
%C%_airlock_proxy_SOURCES = $(AIRLOCK_JUDGING_FILES) \
	%D%/proxy/dial.c %D%/proxy/main.c %D%/proxy/resolver.c %D%/proxy/resolver.h
%C%_airlock_proxy_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS) $(OPENSSL_CFLAGS)
%C%_airlock_proxy_LDADD = %D%/librules.la $(HTTP_RELAY_LIB) $(JSON_LIB) $(CONFINE_LIB) $(UTIL) \
	$(OPENSSL_LIBS) -lpthread
endif
