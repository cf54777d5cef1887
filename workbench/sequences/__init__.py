"""DNA sequence: FASTA files, enzymes and their sites."""
