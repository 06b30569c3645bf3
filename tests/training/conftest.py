import jax
import pytest


@pytest.fixture(autouse=True)
def _compile_quickly():
    """These tests take a few steps each, so compiling is nearly all of their time."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
