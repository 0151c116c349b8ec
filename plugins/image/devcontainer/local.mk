if PLUGIN_DEVCONTAINER
plugin_LTLIBRARIES += %D%/devcontainer.la
%C%_devcontainer_la_SOURCES = %D%/devcontainer.c %D%/config.c %D%/config.h %D%/context.c \
	%D%/context.h %D%/dockerfile.c %D%/dockerfile.h %D%/features.c %D%/features.h \
	%D%/image.c %D%/image.h %D%/mounts.c %D%/mounts.h \
	%D%/scripts.c %D%/scripts.h %D%/variables.c %D%/variables.h
%C%_devcontainer_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_devcontainer_la_LIBADD = $(IMAGE_STORE_LIB) plugins/common/store/libstore.la $(TREE) $(GIT) \
	$(JSON_LIB) $(UTIL)
endif
