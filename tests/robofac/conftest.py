import pytest

from vlm.stand_in import serving


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("ROBORETRY_VLM_API_KEY", raising=False)
    monkeypatch.setattr("kite_monitor.vlm.server._BUSY_PAUSES_S", (0, 0))
    with serving() as stand_in:
        yield stand_in
