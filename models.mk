# The tests that download and run real models. They have an environment of their own, with torch
# and no ROS, so that `make test` stays light. Its locked versions need Python 3.11 or later.

MODELS_VENV := .venv-models
MODELS_INSTALL := $(MODELS_VENV)/bin/uv pip install --quiet --python $(MODELS_VENV)

.PHONY: test-models lock-models

test-models: $(MODELS_VENV)/.installed
	env -u PYTHONPATH $(MODELS_VENV)/bin/python -m pytest -m models tests/models

# torch goes through pip, so that pip's own settings can choose a CPU build.
$(MODELS_VENV)/.installed: pyproject.toml models.lock
	$(PYTHON) -m venv $(MODELS_VENV)
	$(MODELS_VENV)/bin/pip install --quiet --no-compile --constraint models.lock torch uv
	$(MODELS_INSTALL) --constraint models.lock --editable '.[models,robofac]' \
		'transformers[serving]' hypothesis pytest
	touch $@

# Pin what is installed now.
lock-models:
	$(MODELS_VENV)/bin/uv pip freeze --quiet --python $(MODELS_VENV) --exclude-editable \
		| sed -e 's/+.*//' -e '/^pip==/d' -e '/^setuptools==/d' > models.lock
