"""The commands of `Realm` and `Project`, by topic. Each is a function of a lower layer."""
