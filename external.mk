# Others' simulators, in an environment of their own: Meta-World needs an older MuJoCo than ours.

EXTERNAL_VENV := .venv-external

.PHONY: recover test-external

recover: $(EXTERNAL_VENV)/.installed
	@env -u PYTHONPATH $(EXTERNAL_VENV)/bin/python examples/recover_metaworld.py

test-external: $(EXTERNAL_VENV)/.installed
	env -u PYTHONPATH $(EXTERNAL_VENV)/bin/python -m pytest tests/external

$(EXTERNAL_VENV)/.installed: pyproject.toml
	@tools/system.sh build
	$(PYTHON) -m venv $(EXTERNAL_VENV)
	$(EXTERNAL_VENV)/bin/pip install --quiet --disable-pip-version-check uv
	$(EXTERNAL_VENV)/bin/uv pip install --quiet --python $(EXTERNAL_VENV) --editable '.[plots]' \
		metaworld==3.1.2 gymnasium-robotics==1.4.2 packaging pytest hypothesis
	touch $@
