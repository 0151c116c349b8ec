pkginclude_HEADERS = %D%/include/copilot_here/plugin.h

noinst_LTLIBRARIES += %D%/libutil.la
sdk_libutil_la_SOURCES = \
	%D%/util/base.c %D%/util/base.h \
	%D%/util/ca_files.c %D%/util/ca_files.h \
	%D%/util/copier.c %D%/util/copier.h \
	%D%/util/digest.c %D%/util/digest.h \
	%D%/util/engine_sockets.c %D%/util/engine_sockets.h \
	%D%/util/entries.c %D%/util/entries.h \
	%D%/util/file.c %D%/util/file.h %D%/util/remove.c \
	%D%/util/options.c %D%/util/options.h \
	%D%/util/path.c %D%/util/path.h \
	%D%/util/sandbox_path.c %D%/util/sandbox_path.h \
	%D%/util/settings_file.c %D%/util/settings_file.h \
	%D%/util/socket.c %D%/util/socket.h \
	%D%/util/spawn.c %D%/util/spawn.h \
	%D%/util/strbuf.c %D%/util/strbuf.h \
	%D%/util/strvec.c %D%/util/strvec.h \
	%D%/util/tcp.c %D%/util/tcp.h \
	%D%/util/url_parts.c %D%/util/url_parts.h \
	%D%/util/values.c %D%/util/values.h \
	%D%/util/text.c %D%/util/text.h
sdk_libutil_la_LIBADD = $(MD_LIBS)

# Confinement is a library of its own, since it needs libseccomp.
CONFINE_LIB = %D%/libconfine.la
noinst_LTLIBRARIES += %D%/libconfine.la
sdk_libconfine_la_SOURCES = %D%/util/confine.c %D%/util/confine.h
sdk_libconfine_la_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
sdk_libconfine_la_LIBADD = $(SECCOMP_LIBS)

if LINUX
if HAVE_CMOCKA
check_PROGRAMS += tests/unit/confine_test
TESTS += tests/unit/confine_test
tests_unit_confine_test_LDADD = $(CONFINE_LIB) $(UTIL) $(CMOCKA_LIBS)
endif
endif

# Third parties get both as one static library, which goes into their shared objects.
lib_LIBRARIES = %D%/libcopilot_here_util.a
sdk_libcopilot_here_util_a_SOURCES = $(sdk_libutil_la_SOURCES) $(sdk_libconfine_la_SOURCES)
sdk_libcopilot_here_util_a_CPPFLAGS = $(sdk_libconfine_la_CPPFLAGS)
sdk_libcopilot_here_util_a_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) -fPIC -fvisibility=hidden

DATA_HOOKS += install-util-headers
install-util-headers:
	$(MKDIR_P) "$(DESTDIR)$(pkgincludedir)/util"
	for header in $(notdir $(filter %.h,$(sdk_libcopilot_here_util_a_SOURCES))); do \
		sed 's|^#include "util/|#include "|' $(srcdir)/%D%/util/$$header \
			>"$(DESTDIR)$(pkgincludedir)/util/$$header" && \
		chmod 644 "$(DESTDIR)$(pkgincludedir)/util/$$header" || exit; \
	done

UNINSTALL_HOOKS += remove-util-headers
remove-util-headers:
	rm -rf "$(DESTDIR)$(pkgincludedir)/util"

pkgconfig_DATA = %D%/copilot_here.pc %D%/copilot_here-util.pc

plugin_LTLIBRARIES += %D%/kit/kit.la
%C%_kit_kit_la_SOURCES = %D%/kit/kit.c %D%/kit/kit.h %D%/kit/descriptor.c %D%/kit/life_cycle.c \
	%D%/kit/runtime.c
%C%_kit_kit_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_kit_kit_la_LIBADD = $(UTIL)

# The manual and the examples are installed as they are.
EXTRA_DIST += %D%/examples
DATA_HOOKS += install-manual
install-manual:
	$(MKDIR_P) "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) $(srcdir)/README.md $(srcdir)/docs/*.md "$(DESTDIR)$(docdir)"
	for file in $(patsubst $(srcdir)/%D%/%,%,$(wildcard $(srcdir)/%D%/examples/Makefile \
			$(srcdir)/%D%/examples/*/*.[ch])); do \
		$(MKDIR_P) "$(DESTDIR)$(docdir)/$${file%/*}" && \
		$(INSTALL_DATA) $(srcdir)/%D%/$$file "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

UNINSTALL_HOOKS += remove-manual
remove-manual:
	rm -rf "$(DESTDIR)$(docdir)/examples"
	for file in README.md $(notdir $(wildcard $(srcdir)/docs/*.md)); do \
		rm -f "$(DESTDIR)$(docdir)/$$file"; \
	done
