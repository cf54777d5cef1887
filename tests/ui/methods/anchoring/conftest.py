from tests.methods.anchoring.conftest import genome

__all__ = ["genome"]
