if PLUGIN_GVISOR
plugin_LTLIBRARIES += %D%/gvisor.la
%C%_gvisor_la_SOURCES = %D%/gvisor.c %D%/bundle.c %D%/bundle.h
%C%_gvisor_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_gvisor_la_LIBADD = $(KERNEL_RUNTIME) $(CJSON_LIBS)

pkglibexec_PROGRAMS += %D%/gvisor-start %D%/gvisor-enter
%C%_gvisor_start_SOURCES = %D%/start.c
%C%_gvisor_start_LDADD = $(KERNEL_START)
%C%_gvisor_enter_SOURCES = %D%/enter.c $(KERNEL_INSIDE)
%C%_gvisor_enter_CFLAGS = $(KERNEL_INSIDE_COMPILE)
%C%_gvisor_enter_LDFLAGS = $(STATIC_LINK)
endif
