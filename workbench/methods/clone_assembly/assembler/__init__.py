"""The assembler: seed contigs, clone placement, calibration and the main loop."""
