"""Figure output and t-SNE plots, shared by evaluation and synthesis."""
