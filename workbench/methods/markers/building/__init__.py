"""The steps from genotypes to a `Map`, which `pipeline` combines into jobs."""
