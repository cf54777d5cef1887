from tests.methods.optical.assembly.conftest import assembly_file, assembly_project, variant_sample

__all__ = ["assembly_file", "assembly_project", "variant_sample"]
