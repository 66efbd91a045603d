"""Manifests, published layouts, prepared crops and their audit."""
