# The demo's scene was picked because the first attempt fails in it.
DEMO_TASK = push_button
DEMO_SEED = 7

PYTHON ?= python3
export PYTHON
# Without cached bytecode, each of the demo's processes would compile every library again.
unexport PYTHONDONTWRITEBYTECODE
BIN = .venv/bin

# ROS comes from a sourced install or from wheels. A .venv keeps the one that it was made with.
ROS = $(if $(ROS_DISTRO)$(wildcard .venv/ros.sh),sourced,wheels)
WITH_ROS = $(if $(filter sourced,$(ROS)),. .venv/ros.sh &&)
ifneq ($(and $(ROS_DISTRO),$(wildcard .venv/ros-wheels),$(if $(filter clean,$(MAKECMDGOALS)),,1)),)
$(error ROS is sourced, but .venv has the ROS wheels. Use a shell with nothing sourced, or run: make clean setup)
endif

.PHONY: setup demo test lint lock clean
.NOTPARALLEL:

setup: .venv/ros-built

demo: setup
	@$(BIN)/roboretry sim --task $(DEMO_TASK) --seed $(DEMO_SEED)

test: setup
	@tools/system.sh browser || [ "$$CI" != true ]
	$(WITH_ROS) $(BIN)/pytest -m "not models" -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps each locked version that still fits. lark-parser is lark's old name, and overwrites it.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra sim --extra ros --extra plots --extra console \
		--group build --group dev --universal --python-version 3.10 --no-emit-package lark-parser --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock

clean:
	rm -rf .venv ros2_ws/build ros2_ws/install ros2_ws/log

$(BIN)/uv:
	@tools/system.sh build
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "$$(grep '^uv==' requirements.lock)"

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	@tools/system.sh build
	@$(if $(filter wheels,$(ROS)),touch .venv/ros-wheels)
	$(if $(filter wheels,$(ROS)),cat,grep -v '^ros-') requirements.lock \
		| $(BIN)/uv pip install --quiet --python .venv --no-deps --requirements -
	$(BIN)/uv pip install --quiet --python .venv --no-deps --no-build-isolation --editable .
	@touch $@

.venv/ros-built: .venv/installed tools/build-ros.sh $(wildcard msg/* overlay/*/*/* \
		ros2_ws/src/*/CMakeLists.txt $(if $(filter sourced,$(ROS)),ros2_ws/src/*/setup.py launch/*.py))
	@echo "Building our ROS packages; the first time takes a minute or two."
	@tools/build-ros.sh $(ROS) >.venv/ros-build.log 2>&1 || { tail -n 40 .venv/ros-build.log; exit 1; }
	@touch $@

include models.mk
