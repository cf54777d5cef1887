"""Build the desktop bundle for the system that this runs on; docs/install.md has the command."""

import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import PyInstaller.__main__
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

HERE = Path(__file__).resolve().parent
ICON = HERE.parent / "resources" / "icon.svg"
WORK, DIST = HERE.parent / "build", HERE.parent / "dist"
BUNDLE_DIRECTORY, APP = DIST / "contig-workbench", DIST / "Contig Workbench.app"
VERSION = version("contig-workbench")
RELEASE = f"contig-workbench-{VERSION}-{platform.system()}-{platform.machine()}".lower()


def draw_icon() -> None:
    """Render the icon as PNG; PyInstaller converts it for Windows and macOS."""
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(1024, 1024))
    WORK.mkdir(exist_ok=True)
    if not reader.read().save(str(WORK / "icon.png")):
        sys.exit(f"{ICON}: {reader.errorString()}")


def package_for_linux() -> None:
    shutil.copy(HERE / "linux" / "install.sh", BUNDLE_DIRECTORY)
    shutil.copy(ICON, BUNDLE_DIRECTORY / "icon.svg")
    subprocess.run(
        ["tar", "-czf", f"{RELEASE}.tar.gz", BUNDLE_DIRECTORY.name], cwd=DIST, check=True
    )


def package_for_windows() -> None:
    script = HERE / "windows" / "installer.iss"
    options = f"/DVersion={VERSION}", f"/DBundle={BUNDLE_DIRECTORY}", f"/O{DIST}", f"/F{RELEASE}"
    subprocess.run(["iscc", *options, script], check=True)


def package_for_macos() -> None:
    disk = WORK / "disk"
    shutil.rmtree(disk, ignore_errors=True)
    shutil.copytree(APP, disk / APP.name, symlinks=True)
    (disk / "Applications").symlink_to("/Applications")
    options = "-volname", APP.stem, "-srcfolder", str(disk), "-format", "UDZO", "-ov"
    subprocess.run(["hdiutil", "create", *options, DIST / f"{RELEASE}.dmg"], check=True)


def main() -> None:
    draw_icon()
    path_options = "--workpath", str(WORK), "--distpath", str(DIST)
    PyInstaller.__main__.run([str(HERE / "bundle.spec"), "--noconfirm", *path_options])
    {"linux": package_for_linux, "win32": package_for_windows, "darwin": package_for_macos}[
        sys.platform
    ]()
    print(f"Built {next(DIST.glob(f'{RELEASE}.*'))}")


if __name__ == "__main__":
    main()
