"""The methods of `Realm` and `Project`. Each calls a function of a lower layer."""
