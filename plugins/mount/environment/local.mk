if PLUGIN_ENVIRONMENT
plugin_LTLIBRARIES += %D%/environment.la
%C%_environment_la_SOURCES = %D%/environment.c %D%/environment.h %D%/certificates.c %D%/mirrors.c \
	%D%/home_files.c %D%/time_zone.c
%C%_environment_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_environment_la_LIBADD = $(UTIL)
endif
