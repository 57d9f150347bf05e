# A thin front for CMake and CTest.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
# `make test AREA=text` runs tests/text alone; `make bench ONLY=record` runs bench/record alone.
AREA ?=
ONLY ?=
# STRICT=1 fails a run that skips what tests/expected-skips does not name.
STRICT ?=
FUZZ_SECONDS ?= 60
SANITIZE_AREAS ?= $(or $(AREA),attach cli flight readers record symbols toolchain trace values)

MAKEFLAGS += --no-print-directory

.PHONY: all install package deps test-programs test demo soak bench clean
.PHONY: arm64 arm64-cli test-arm64-system test-toolchains fuzz fuzz-quick sanitize sanitize-programs

all: $(BUILD)/CMakeCache.txt
	@cmake --build $(BUILD) -j $(JOBS)

$(BUILD)/CMakeCache.txt:
	@scripts/deps library $(if $(findstring LATENT_CLI=OFF,$(CMAKE_FLAGS)),,build)
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

# A configuration that failed must be run again, packages and all.
.DELETE_ON_ERROR:

install: all
	@DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"
	@case "$$(id -u):$(DESTDIR)$(PREFIX)" in 0:/usr | 0:/usr/local) ldconfig || :; esac

package: all
	@scripts/deps package
	@scripts/package $(BUILD)

deps:
	@scripts/deps library build package test

test-programs: deps
	@cmake -S . -B $(BUILD) -DLATENT_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target all $(or $(AREA:%=tests-%),tests)

# $(call ctest,OPTIONS,START): runs the tests of AREA whose names start so, and lists the skips.
ctest = (cd $(BUILD) && ctest --no-tests=error $1 \
		-R '^($(or $(subst $() ,|,$(strip $(AREA))),.*))/$2'); status=$$?; \
	python3 -B scripts/skips.py $(BUILD) $(if $(STRICT),--strict) && exit $$status

test: test-programs
	@$(call ctest,-j $(JOBS) --output-on-failure)

# Builds and tests latent with other compilers, linkers and C libraries, or ONLY with those named.
test-toolchains: test-programs
	@scripts/test-toolchains $(BUILD) $(ONLY)

# The library for aarch64, where `latent cc aarch64-linux-gnu-gcc` finds it.
arm64: $(BUILD)/arm64/CMakeCache.txt
	@cmake --build $(BUILD)/arm64 -j $(JOBS)

$(BUILD)/arm64/CMakeCache.txt:
	@scripts/deps arm64
	cmake -S . -B $(BUILD)/arm64 -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DLATENT_CLI=OFF \
		$(CMAKE_FLAGS)

# The command too, against Debian's arm64 libraries. It lands in $(BUILD)/arm64-cli.
ARM64_PACKAGES = $(shell awk '$$1 == "build" && $$2 ~ /-dev$$/ { print $$2 }' scripts/packages)
arm64-cli:
	@scripts/deps arm64 arm64-cli
	@scripts/arm64-root $(BUILD)/arm64-root $(ARM64_PACKAGES) busybox-static libstdc++6
	@cmake -S . -B $(BUILD)/arm64-cli -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake \
		-DCMAKE_SYSROOT=$(abspath $(BUILD))/arm64-root $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/arm64-cli -j $(JOBS)

# Tests, under Debian's arm64 kernel, what qemu-user cannot: attaching, rseq and the whole command.
test-arm64-system: all arm64 arm64-cli
	@scripts/deps arm64-system
	@scripts/arm64-root $(BUILD)/arm64-kernel linux-image-cloud-arm64
	@LATENT_BUILD=$(BUILD) PYTHONPATH=tests/support python3 -B tests/cross/system/boot.py $(ONLY)

demo: all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/latent cc $(CC) -O2 examples/demo.c -o $(BUILD)/demo/demo
	$(BUILD)/latent record -o $(BUILD)/demo/trace.latent -- $(BUILD)/demo/demo
	@echo $(BUILD)/latent report $(BUILD)/demo/trace.latent
	@LATENT_PAGER=cat $(BUILD)/latent report $(BUILD)/demo/trace.latent

# The long tests: real servers, whole test suites and thousands of rounds.
soak: test-programs
	@scripts/deps soak
	@$(call ctest,-C soak --verbose,soak_)

# Each fuzzer for FUZZ_SECONDS, or ONLY that one. fuzz-quick is a short run from a fixed seed.
fuzz: deps
	@ONLY=$(ONLY) scripts/fuzz $(BUILD)/fuzz -max_total_time=$(FUZZ_SECONDS)

fuzz-quick: deps
	@ONLY=$(ONLY) scripts/fuzz $(BUILD)/fuzz -seed=1 -runs=2000 -max_total_time=10

# The command's tests under AddressSanitizer and UBSan. A finding must not pass for exit status 1,
# and a command need not free what it holds until it exits. Some tests preload a library into it.
SANITIZED = BUILD=$(BUILD)/sanitize AREA="$(SANITIZE_AREAS)" \
	CMAKE_FLAGS="$(CMAKE_FLAGS) -DLATENT_SANITIZE=ON"
sanitize sanitize-programs: export ASAN_OPTIONS = abort_on_error=1:detect_leaks=0:verify_asan_link_order=0
sanitize sanitize-programs: export UBSAN_OPTIONS = abort_on_error=1:print_stacktrace=1
sanitize:
	@$(MAKE) test $(SANITIZED)

sanitize-programs:
	@$(MAKE) test-programs $(SANITIZED)

bench: all
	@scripts/deps bench
	@python3 -B bench/run.py --build $(BUILD) $(ONLY)

clean:
	rm -rf $(BUILD)
