"""Clone libraries: merging of datasets, annotations, plates and in-silico digests."""
