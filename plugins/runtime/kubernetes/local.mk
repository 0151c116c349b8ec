if PLUGIN_KUBERNETES
plugin_LTLIBRARIES += %D%/kubernetes.la
%C%_kubernetes_la_SOURCES = %D%/kubernetes.c %D%/kubernetes.h %D%/doctor.c %D%/kubectl.c \
	%D%/objects.c %D%/seal.c %D%/status.c
%C%_kubernetes_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_kubernetes_la_LIBADD = plugins/common/engine/libengine.la $(UTIL)

pkglibexec_PROGRAMS += %D%/kubernetes-exec
%C%_kubernetes_exec_SOURCES = %D%/exec.c
%C%_kubernetes_exec_LDADD = $(UTIL)

kubernetesdir = $(pkgdatadir)/kubernetes
dist_kubernetes_DATA = contrib/kubernetes/role.yaml
endif
