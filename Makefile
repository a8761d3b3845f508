PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

GLSLC_FLAGS := --target-env=vulkan1.2 -Werror
KERNELS := $(basename $(wildcard spirv/*.comp))
SPIRV_SOURCES := $(sort $(wildcard spirv/*.comp spirv/*.glsl))
SPIRV_HASH = (echo '$(GLSLC_FLAGS)'; cat $(SPIRV_SOURCES) $(sort $(wildcard spirv/*.spv))) \
	| $(PYTHON) -c 'import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())'

.PHONY: render test lint spirv check-spirv driver

render: driver
	$(BIN)/vkbrot render nebulabrot

test: driver
	@sh tests/setup-system.sh test
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Unoptimized, because the host reads the names in the modules, and drivers optimize anyway.
spirv:
	for kernel in $(KERNELS); do \
		glslc $(GLSLC_FLAGS) $$kernel.comp -o $$kernel.single.spv && \
		glslc $(GLSLC_FLAGS) -DDOUBLE $$kernel.comp -o $$kernel.double.spv || exit; \
	done
	@$(MAKE) --no-print-directory spirv/built.sha256 --always-make

spirv/built.sha256:
	@$(SPIRV_HASH) > $@

check-spirv:
	for module in spirv/*.spv; do spirv-val --target-env vulkan1.2 $$module || exit; done
	@$(SPIRV_HASH) | cmp -s - spirv/built.sha256 \
		|| { echo 'spirv/*.spv is stale: run `make spirv`.'; exit 1; }

driver: $(INSTALLED)
	@$(BIN)/vkbrot devices >/dev/null 2>&1 || sh tests/setup-system.sh driver

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
