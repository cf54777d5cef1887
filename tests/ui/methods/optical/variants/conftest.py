from tests.methods.optical.variants.conftest import call_file, call_project, rearranged_sample

__all__ = ["call_file", "call_project", "rearranged_sample"]
