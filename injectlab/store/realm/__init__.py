"""The folders of a realm, its projects and its hub."""
