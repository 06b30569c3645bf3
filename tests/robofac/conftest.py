from vlm.conftest import server

__all__ = ["server"]
