"""M2EH: three branches, gated fusion and a pyramid-pooling classifier."""
