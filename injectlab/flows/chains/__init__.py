"""Parsers, mappers and serializers, defined as data and chained into one lazy plan."""
