# The tests' folders ship whole; dist-hook drops what Python leaves in them.
EXTRA_DIST += %D%/abi %D%/bench %D%/cluster %D%/debian-root %D%/fetch %D%/fetch.d %D%/fuzz %D%/mocks %D%/packaging \
	%D%/conftest.py %D%/pytest.ini %D%/run-staged %D%/system %D%/testbed

dist-hook:
	find "$(distdir)" -name __pycache__ -prune -exec rm -rf {} +

# The program finds its plugins relative to itself, so a staged install is a working one.
STAGE = $(abs_builddir)/stage
STAGED = TEST_PROGRAM="$(STAGE)$(bindir)/copilot_here" TEST_SYSCONFDIR="$(sysconfdir)" \
	TEST_PLUGINDIR="$(STAGE)$(plugindir)" TEST_DOCDIR="$(STAGE)$(docdir)"

stage: all
	rm -rf "$(STAGE)"
	$(MAKE) $(AM_MAKEFLAGS) -s install DESTDIR="$(STAGE)" LIBTOOLFLAGS=--silent

check-local: stage
	$(STAGED) $(srcdir)/%D%/run-staged

check-units: $(check_PROGRAMS) $(check_LTLIBRARIES)
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS VERBOSE=1

check-agents: stage
	$(srcdir)/%D%/fetch
	$(STAGED) $(srcdir)/%D%/testbed env TEST_EVERY_AGENT=1 /usr/bin/python3 -m pytest -q \
		$(abs_srcdir)/%D%/system/test_agents.py

check-kernels: stage
	$(srcdir)/%D%/fetch
	$(STAGED) $(srcdir)/%D%/testbed env TEST_EVERY_KERNEL=1 /usr/bin/python3 -m pytest -q \
		$(abs_srcdir)/%D%/system/test_kernels.py

bench: stage
	$(srcdir)/%D%/fetch
	$(STAGED) $(srcdir)/%D%/testbed /usr/bin/python3 -m pytest -q $(abs_srcdir)/%D%/bench -k "$(BENCH)"

# These start a Kubernetes cluster, which takes too long for every run of the tests.
check-cluster: stage
	$(srcdir)/%D%/fetch agents
	$(STAGED) $(srcdir)/%D%/cluster/testbed /usr/bin/python3 -m pytest -q $(abs_srcdir)/%D%/cluster

check-ssh-kit: stage
	$(srcdir)/%D%/fetch remote
	$(STAGED) $(srcdir)/%D%/testbed /usr/bin/python3 -m pytest -q $(abs_srcdir)/%D%/cluster/kit_over_ssh.py

bench-cluster: stage
	$(STAGED) $(srcdir)/%D%/cluster/testbed /usr/bin/python3 -m pytest -q \
		$(abs_srcdir)/%D%/bench/bench_remote.py

# Fuzzers are built by clang, whatever CC is, and each from its sources in one step.
FUZZ_CC = clang
FUZZ_OPTIONS = -seed=1 -runs=20000 -max_total_time=10
FUZZ_COMPILE = $(FUZZ_CC) $(DEFS) -I. -I$(srcdir) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 -g -O1 \
	-fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_INPUT = $(srcdir)/%D%/fuzz/$*

fuzz/libutil.a: $(sdk_libutil_la_SOURCES) config.h
	@$(MKDIR_P) fuzz/util
	$(AM_V_GEN)for source in $(filter %.c,$^); do \
		$(FUZZ_COMPILE) -fsanitize=fuzzer-no-link -c -o fuzz/util/$${source##*/}.o $$source || exit; \
	done; $(AR) rcs $@ fuzz/util/*.o

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%: fuzz/libutil.a $(BUILT_SOURCES)
	$(AM_V_GEN)$(FUZZ_COMPILE) -fsanitize=fuzzer -o fuzz/$* $(FUZZ_INPUT)_fuzz.c \
		$(addprefix $(srcdir)/,$(filter %.c,$($*_FUZZ_FILES))) fuzz/libutil.a \
		$($*_FUZZ_FLAGS) $(sdk_libutil_la_LIBADD)
	@rm -rf fuzz/$*_corpus && $(MKDIR_P) fuzz/$*_corpus
	$(AM_V_at)fuzz/$* $(FUZZ_OPTIONS) -timeout=60 -rss_limit_mb=2048 -artifact_prefix=fuzz/$*- \
		$(addprefix -dict=,$(wildcard $(FUZZ_INPUT).dict)) \
		fuzz/$*_corpus $(wildcard $(FUZZ_INPUT)_seeds) >fuzz/$*.log 2>&1 \
		|| { tail -n 60 fuzz/$*.log; exit 1; }
	@echo "$*: $$(grep '^Done' fuzz/$*.log)"

# For clang-tidy and clangd: the preprocessor flags of all targets together, one a line.
compile_flags.txt: Makefile config.h $(BUILT_SOURCES)
	$(AM_V_GEN)printf '%s\n' -std=gnu11 $(DEFS) -I$(abs_builddir) $(subst -I$(srcdir),-I$(abs_srcdir), \
		$(foreach name,$(sort $(filter %_CPPFLAGS,$(.VARIABLES))),$($(name)))) >$@
CLEANFILES += compile_flags.txt

clean-local:
	rm -rf "$(STAGE)" fuzz

.PHONY: check-agents check-cluster check-kernels check-units bench-cluster stage bench fuzz
