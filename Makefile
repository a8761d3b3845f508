PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

GLSLC_FLAGS := --target-env=vulkan1.2 -Werror
KERNELS := $(basename $(wildcard spirv/*.comp))
# Those that follow orbits are compiled for each precision. The others work on integers alone.
ORBIT_KERNELS := $(basename $(shell grep -lE '"(scene|real).glsl"' spirv/*.comp))
INTEGER_KERNELS := $(filter-out $(ORBIT_KERNELS),$(KERNELS))
MODULES := $(sort spirv/splitting.extended.spv $(ORBIT_KERNELS:=.single.spv) $(ORBIT_KERNELS:=.double.spv) $(INTEGER_KERNELS:=.spv))
SPIRV_SOURCES := $(sort $(wildcard spirv/*.comp spirv/*.glsl))
SPIRV_HASH = (echo '$(GLSLC_FLAGS)'; cat $(SPIRV_SOURCES) $(MODULES)) \
	| $(PYTHON) -c 'import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())'

# Installs Debian packages where that needs no password, and elsewhere prints the command.
install = { \
	sudo=$$([ "$$(id -u)" = 0 ] || echo 'sudo -n'); \
	if command -v apt-get >/dev/null && $$sudo true 2>/dev/null; then \
		echo 'Installing system packages: $(1)'; \
		$$sudo apt-get update -qq; \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1) >/dev/null; \
	else \
		echo 'Run this, or its like for your system: sudo apt-get install $(1)'; false; \
	fi; }

.PHONY: render test lint spirv check-spirv check-install driver

render: driver
	$(BIN)/vkbrot render nebulabrot

test: driver
	@ls /usr/share/vulkan/explicit_layer.d/*validation* >/dev/null 2>&1 \
		|| $(call install,vulkan-validationlayers) || echo 'Going on without the validation layer.'
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Unoptimized, because the host reads the names in the modules, and drivers optimize anyway.
spirv:
	for kernel in $(INTEGER_KERNELS); do glslc $(GLSLC_FLAGS) $$kernel.comp -o $$kernel.spv || exit; done
	for kernel in $(ORBIT_KERNELS); do \
		glslc $(GLSLC_FLAGS) $$kernel.comp -o $$kernel.single.spv && \
		glslc $(GLSLC_FLAGS) -DDOUBLE $$kernel.comp -o $$kernel.double.spv || exit; \
	done
	glslc $(GLSLC_FLAGS) -DEXTENDED spirv/splitting.comp -o spirv/splitting.extended.spv
	@$(SPIRV_HASH) > spirv/built.sha256

check-spirv:
	@command -v spirv-val >/dev/null || $(call install,spirv-tools)
	for module in spirv/*.spv; do spirv-val --target-env vulkan1.2 $$module || exit; done
	@$(SPIRV_HASH) | cmp -s - spirv/built.sha256 \
		|| { echo 'spirv/*.spv is stale: run `make spirv`.'; exit 1; }

# The wheel that is built from the sdist must render outside the checkout.
check-install: driver
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch" . >/dev/null; \
	$(PYTHON) -m venv "$$scratch/venv"; cd "$$scratch"; \
	venv/bin/pip install --quiet vkbrot-*.whl; \
	venv/bin/vkbrot render nebulabrot --set size=64; test -s out/nebulabrot.png

driver: $(INSTALLED)
	@$(BIN)/vkbrot devices >/dev/null 2>&1 || $(call install,libvulkan1 mesa-vulkan-drivers)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv || { $(call install,python3-venv) && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
