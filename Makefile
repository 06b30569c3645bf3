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

.PHONY: setup demo test test-slow test-install test-oldest test-newest lint docs lock clean
.NOTPARALLEL:

# Other commands build a driver's messages when a profile needs them. The tests import them all.
ALWAYS = $(if $(filter sourced,$(ROS)),.venv/ros-built,.venv/built-roboretry_msgs .venv/built-tf2_msgs)
OVERLAY = $(patsubst overlay/%/package.xml,.venv/built-%,$(wildcard overlay/*/package.xml))

setup: $(ALWAYS)

demo: setup
	@$(BIN)/roboretry sim --task $(DEMO_TASK) --seed $(DEMO_SEED)

# The slow tests spend much of their time waiting on deadlines, so they get a third process.
test: CHOICE = -m "not models and not slow" -n 2
test-slow: CHOICE = -m slow -n 3 --no-loadscope-reorder
test test-slow: setup $(if $(filter wheels,$(ROS)),$(OVERLAY))
	@tools/system.sh browser || [ "$$CI" != true ]
	$(WITH_ROS) $(if $(filter sourced,$(ROS)),eval "$$($(BIN)/roboretry interfaces $(OVERLAY:.venv/built-%=%))" &&) \
		$(BIN)/pytest $(CHOICE) --dist loadfile --durations 15

test-install: .venv/installed
	$(BIN)/pytest tests/install

# The oldest is what Humble has: Python 3.10 and NumPy 1. Nothing else is locked in either.
OLD_PYTHON ?= python3.10
NEW_PYTHON ?= python3.13
ROS_FREE ?= $(addprefix tests/,alarms api bank core diagnosis evaluation evidence policy recordings \
	report robofac sim training vlm)

test-oldest test-newest: test-%: | $(BIN)/uv
	$(if $(filter oldest,$*),$(OLD_PYTHON),$(NEW_PYTHON)) -m venv --clear .venv-$*
	$(BIN)/uv pip install --quiet --python .venv-$* --editable '.[sim,plots,console]' --group dev \
		$(if $(filter oldest,$*),'numpy<2')
	env -u PYTHONPATH .venv-$*/bin/python -m pytest -n 2 --dist loadfile $(ROS_FREE)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python tools/reference.py

# Keeps each locked version that still fits.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra sim --extra ros --extra plots --extra console \
		--group build --group dev --universal --python-version 3.10 --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock

clean:
	rm -rf .venv .venv-* ros2_ws/build ros2_ws/install ros2_ws/log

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

.venv/built-roboretry_msgs: .venv/installed $(wildcard msg/* ros2_ws/src/roboretry_msgs/*.*)
	@$(BIN)/roboretry interfaces --prefix .venv roboretry_msgs
	@touch $@

.venv/built-%: .venv/installed $(wildcard overlay/*/*/*)
	@$(BIN)/roboretry interfaces --prefix .venv $*
	@touch $@

.venv/ros-built: .venv/installed tools/build-ros.sh $(wildcard msg/* launch/*.py \
		ros2_ws/src/*/CMakeLists.txt ros2_ws/src/*/setup.py)
	@echo "Building our ROS packages; the first time takes a minute or two."
	@tools/build-ros.sh >.venv/ros-build.log 2>&1 || { tail -n 40 .venv/ros-build.log; exit 1; }
	@touch $@

include external.mk models.mk openpi.mk
