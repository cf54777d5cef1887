#!/bin/sh
# Put Contig Workbench in this user's menu, and let it open .cwb files. It stays in this folder.
# With --remove, take those entries away again.
set -eu

here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/contig-workbench.desktop
type=$data/mime/packages/contig-workbench.xml
icon=$data/icons/hicolor/scalable/apps/contig-workbench.svg
link=$HOME/.local/bin/workbench

add() {
    case $here in *%*) echo "Desktops cannot start a program with % in its path." >&2; exit 1 ;; esac
    mkdir -p "$(dirname "$entry")" "$(dirname "$type")" "$(dirname "$icon")" "$(dirname "$link")"
    cat "$here/icon.svg" >"$icon"
    # Quoted as the Desktop Entry Specification asks: for the argument, and again for the file.
    program=$(printf %s "$here/workbench" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g')
    cat >"$entry" <<END
[Desktop Entry]
Type=Application
Name=Contig Workbench
Comment=Build, inspect, curate and export genome maps
Exec="$program" %f
Icon=contig-workbench
Terminal=false
Categories=Science;Biology;
MimeType=application/x-contig-workbench;
StartupWMClass=Contig Workbench
END
    cat >"$type" <<END
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-contig-workbench">
    <comment>Contig Workbench project</comment>
    <sub-class-of type="application/x-hdf"/>
    <icon name="contig-workbench"/>
    <glob pattern="*.cwb" weight="60"/>
  </mime-type>
</mime-info>
END
    if [ -e "$link" ] && [ "$(readlink -f "$link")" != "$here/workbench" ]; then
        echo "$link is another copy or program, and was left as it is."
    else
        ln -sf "$here/workbench" "$link"
    fi
    echo "Contig Workbench is in the menu. Keep the folder $here where it is."
}

remove() {
    rm -f "$entry" "$type" "$icon"
    if [ "$(readlink -f "$link")" = "$here/workbench" ]; then rm "$link"; fi
    echo "Contig Workbench is out of the menu. The folder $here can be deleted."
}

case ${1:-} in
    "") add ;;
    --remove) remove ;;
    *) echo "Usage: $0 [--remove]" >&2; exit 2 ;;
esac

refresh() { if command -v "$1" >/dev/null && [ -d "$2" ]; then "$1" "$2"; fi; }
refresh update-mime-database "$data/mime"
refresh update-desktop-database "$data/applications"
