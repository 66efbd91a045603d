"""Content Credentials and generator tags."""
