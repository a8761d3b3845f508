PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

GLSLC_FLAGS := --target-env=vulkan1.2 -Werror
KERNELS := $(basename $(wildcard spirv/*.comp spirv/develop/*.comp))
# Those that follow orbits are compiled for each precision, and the others once.
ORBIT_KERNELS := $(basename $(shell grep -lE '"(scene|real).glsl"' spirv/*.comp))
PLAIN_KERNELS := $(filter-out $(ORBIT_KERNELS),$(KERNELS))
EXTENDED_KERNELS := spirv/splitting spirv/evaluate
MODULES := $(sort $(EXTENDED_KERNELS:=.extended.spv) $(ORBIT_KERNELS:=.single.spv) $(ORBIT_KERNELS:=.double.spv) $(PLAIN_KERNELS:=.spv))
SPIRV_SOURCES := $(sort $(wildcard spirv/*.comp spirv/*.glsl spirv/develop/*.comp spirv/develop/*.glsl))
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

.PHONY: render test lint spirv check-spirv check-digests check-drivers check-install driver
.PHONY: bench-animations bench-batches bench-cluster bench-pictures bench-tuner bench-view bench-zooms

# With half the preset's samples, so that a slow CPU is done within 30 s.
render: driver
	$(BIN)/vkbrot render lotus --samples 256/px

test: driver
	@ls /usr/share/vulkan/explicit_layer.d/*validation* >/dev/null 2>&1 \
		|| $(call install,vulkan-validationlayers) || echo 'Going on without the validation layer.'
	@command -v chromium >/dev/null || $(call install,chromium)
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Unoptimized, because the host reads the names in the modules, and drivers optimize anyway.
spirv:
	for kernel in $(PLAIN_KERNELS); do glslc $(GLSLC_FLAGS) $$kernel.comp -o $$kernel.spv || exit; done
	for kernel in $(ORBIT_KERNELS); do \
		glslc $(GLSLC_FLAGS) $$kernel.comp -o $$kernel.single.spv && \
		glslc $(GLSLC_FLAGS) -DDOUBLE $$kernel.comp -o $$kernel.double.spv || exit; \
	done
	for kernel in $(EXTENDED_KERNELS); do glslc $(GLSLC_FLAGS) -DEXTENDED $$kernel.comp -o $$kernel.extended.spv || exit; done
	@$(SPIRV_HASH) > spirv/built.sha256

check-spirv:
	@command -v spirv-val >/dev/null || $(call install,spirv-tools)
	for module in $(MODULES); do spirv-val --target-env vulkan1.2 $$module || exit; done
	@$(SPIRV_HASH) | cmp -s - spirv/built.sha256 \
		|| { echo 'spirv/*.spv is stale: run `make spirv`.'; exit 1; }

# The released digests on two more drivers: lavapipe with four lanes, and Chromium's SwiftShader.
# That one would take many minutes for the zoom presets, so there only the stored zooms run.
DIGEST_TESTS := $(BIN)/pytest -n 2 tests/test_released.py -k on_every_device
check-digests: driver
	LP_NATIVE_VECTOR_WIDTH=128 MESA_SHADER_CACHE_DISABLE=1 $(DIGEST_TESTS)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; chmod a+rwx "$$scratch"; \
	fetch() { (cd "$$scratch" && apt-get download -qq chromium-common); }; \
	fetch || { $(call install,libvulkan1) && fetch; }; dpkg -x "$$scratch"/*.deb "$$scratch/files"; \
	VK_ICD_FILENAMES="$$scratch/files/usr/lib/chromium/vk_swiftshader_icd.json" \
		$(DIGEST_TESTS) --timeout 900 -k 'on_every_device and not (a_preset and zoom)'

# Too slow for CI: every kernel through AMD's compiler, and into Metal.
check-drivers: driver
	@command -v spirv-cross >/dev/null || $(call install,spirv-cross spirv-tools mesa-vulkan-drivers)
	$(BIN)/pytest -n 2 tests/drivers/compilers.py

bench-animations bench-batches bench-cluster bench-pictures bench-tuner bench-view bench-zooms: driver
	$(BIN)/python -u tests/benchmarks/$(@:bench-%=%).py

# The wheel that is built from the sdist must work outside the checkout, and with the lowest
# versions that it allows, those of its extras too.
check-install: driver
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch" . >/dev/null; \
	grep -oE '"[A-Za-z][^" ]*>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > "$$scratch/lowest.txt"; \
	$(PYTHON) -m venv "$$scratch/venv"; cd "$$scratch"; export XDG_CACHE_HOME="$$scratch"; \
	grep -q '^vulkan==' lowest.txt; grep -q '^OpenEXR==' lowest.txt; \
	venv/bin/pip install --quiet --constraint lowest.txt "$$(echo vkbrot-*.whl)[exr,video,view,cluster]"; \
	venv/bin/vkbrot render nebulabrot --set size=64 -o a.png -o a.tif -o a.jpg -o a.pdf -o a.exr; \
	venv/bin/vkbrot verify a.png a.tif a.jpg a.pdf a.exr; \
	venv/bin/vkbrot render turn --set size=32 --set samples=1 --set animate.frames=2 -o a.mp4 --cluster local; \
	"$$(venv/bin/python -c 'import imageio_ffmpeg as f; print(f.get_ffmpeg_exe())')" -i a.mp4 2>&1 | grep -q bt709; \
	venv/bin/python -c 'import urllib.request as web, vkbrot; vkbrot.view(port=0, browser=False, on_start=lambda address: exit(b"<canvas" not in web.urlopen(address).read()))'; \
	venv/bin/vkbrot tune --set size=32 --trials 3 --time 10s; test -s out/tune/report.html

driver: $(INSTALLED)
	@$(BIN)/vkbrot devices >/dev/null 2>&1 || $(call install,libvulkan1 mesa-vulkan-drivers)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv || { $(call install,python3-venv) && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
