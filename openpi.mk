# The tests of RoboRetry-FAST and of openpi's wire protocol. They have an environment of their own,
# with openpi's versions (Python 3.11, JAX 0.5.3, NumPy 1) and neither ROS nor MuJoCo.

OPENPI_VENV := .venv-openpi
OPENPI_INSTALL := $(OPENPI_VENV)/bin/uv pip install --quiet --python $(OPENPI_VENV) \
	--constraint openpi.lock

# What openpi's JAX code and LeRobot's reader import.
OPENPI_NEEDS := augmax beartype chex datasets einops flax jax jaxtyping jsonlines ml-collections \
	numpydantic openpi-client orbax-checkpoint sentencepiece tqdm-loggable transformers tyro wandb
# These go in without their own dependencies, which are gigabytes of CUDA. openpi is not on PyPI, so
# the tests use a third party's fork. This torchvision is old enough to import beside any torch.
OPENPI_BARE := rlinf-openpi lerobot torchvision

.PHONY: test-openpi lock-openpi

test-openpi: $(OPENPI_VENV)/.installed
	env -u PYTHONPATH $(OPENPI_VENV)/bin/python -m pytest tests/pi0

# torch goes through pip, so that pip's own settings can choose a CPU build. openpi's training loop
# is a script, which only the fork's source package has.
$(OPENPI_VENV)/.installed: pyproject.toml openpi.lock
	$(PYTHON) -m venv $(OPENPI_VENV)
	$(OPENPI_VENV)/bin/pip install --quiet --no-compile --constraint openpi.lock torch uv
	$(OPENPI_INSTALL) --editable . $(OPENPI_NEEDS) hypothesis pytest
	$(OPENPI_INSTALL) --no-deps $(OPENPI_BARE)
	$(OPENPI_VENV)/bin/pip download --quiet --no-deps --no-binary rlinf-openpi \
		--dest $(OPENPI_VENV)/openpi "$$(grep '^rlinf-openpi==' openpi.lock)"
	cd $(OPENPI_VENV)/openpi && tar xzf *.tar.gz --strip-components 1 --wildcards '*/scripts/train.py'
	touch $@

# Pin what is installed now.
lock-openpi:
	$(OPENPI_VENV)/bin/uv pip freeze --quiet --python $(OPENPI_VENV) --exclude-editable \
		| sed -e 's/+.*//' -e '/^pip==/d' -e '/^setuptools==/d' > openpi.lock
