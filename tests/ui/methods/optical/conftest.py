from tests.methods.optical.conftest import aligned_project_path, project, sample

__all__ = ["aligned_project_path", "project", "sample"]
