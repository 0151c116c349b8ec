if PLUGIN_OCI_RUNTIME
plugin_LTLIBRARIES += %D%/oci-runtime.la
%C%_oci_runtime_la_SOURCES = %D%/oci_runtime.c
%C%_oci_runtime_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_oci_runtime_la_LIBADD = $(UTIL)
endif
