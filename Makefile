# A thin front for CMake and CTest.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# `make test AREA=text` runs tests/text alone; `make bench ONLY=record` runs bench/record alone.
AREA ?=
ONLY ?=

MAKEFLAGS += --no-print-directory

.PHONY: all deps test bench clean

all: $(BUILD)/CMakeCache.txt
	@cmake --build $(BUILD) -j $(JOBS)

$(BUILD)/CMakeCache.txt:
	@scripts/deps build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

deps:
	@scripts/deps build test

test: deps
	@cmake -S . -B $(BUILD) -DLATENT_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target all tests$(AREA:%=-%)
	@cd $(BUILD) && ctest -j $(JOBS) --output-on-failure --no-tests=error $(AREA:%=-R '^%/')

bench: all
	@scripts/deps bench
	@python3 -B bench/run.py --build $(BUILD) $(ONLY)

clean:
	rm -rf $(BUILD)
