# PyInstaller's description of the bundle, for all three systems. build.py runs it.
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

NAME = "Contig Workbench"
PROJECT_TYPE = "org.contig-workbench.project"
icon = str(Path(workpath).parent / "icon.png")

analysis = Analysis(
    [str(Path(SPECPATH) / "launcher.py")],
    # Methods and commands are imported by name.
    hiddenimports=[*collect_submodules("workbench"), *collect_submodules("ui"), "resources"],
    datas=[
        *collect_data_files("resources"),
        # Kernels and a cluster's workers are matched to the program by its source.
        *collect_data_files("workbench", include_py_files=True),
        *copy_metadata("contig-workbench", recursive=True),  # versions and licences
        *copy_metadata("distributed", recursive=True),
    ],
    excludes=["PIL", "pytest", "setuptools", "tkinter"],
)
modules = PYZ(analysis.pure)


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console,
               icon=None if sys.platform == "linux" else icon, upx=False)


# On Windows one program cannot both print to a console and start without one.
programs = [program("workbench", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program(NAME, console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="contig-workbench", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{NAME}.app",
        icon=icon,
        bundle_identifier="org.contig-workbench.app",
        version=version("contig-workbench"),
        info_plist={
            "NSPrincipalClass": "NSApplication",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": f"{NAME} project",
                    "CFBundleTypeRole": "Editor",
                    "LSHandlerRank": "Owner",
                    "LSItemContentTypes": [PROJECT_TYPE],
                }
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": PROJECT_TYPE,
                    "UTTypeDescription": f"{NAME} project",
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["cwb"]},
                }
            ],
        },
    )
