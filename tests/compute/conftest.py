import pytest

from tests.compute.loopback_cluster import LoopbackCluster


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory.mktemp("cluster"), workers=2) as started:
        yield started


@pytest.fixture
def stages(monkeypatch):
    """The names of the stages that ran on the cluster."""
    from workbench.compute.dask_backend import DaskCluster

    sent, original = [], DaskCluster.map_blocks

    def record_stage(self, stage, *rest):
        sent.append(stage)
        return original(self, stage, *rest)

    monkeypatch.setattr(DaskCluster, "map_blocks", record_stage)
    return sent
