"""AUC, error rates and confidence intervals."""
