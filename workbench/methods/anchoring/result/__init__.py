"""An anchored map: its stored evidence, and the conversion of its placements to layouts."""
