"""The topics by which help and the reference group the commands."""

from enum import Enum


class Topic(Enum):
    PROJECTS = "Projects"
    TABLES = "Tables and columns"
    PACKAGES = "Publishing packages"
    INJECTION = "Injection and dependencies"
    REPORTS = "Joins and reports"
    VERSIONS = "Versions and releases"
    FILES = "Workbooks and exports"
    SOURCES = "Sources and schema drift"
    SCRIPTS = "Scripts"
    CHAINS = "Chains"
    PRODUCTS = "Data products and schedules"
    DISTRIBUTION = "Distribution to client workspaces"
    LABS = "Shared labs and hubs"
    MAINTENANCE = "Clean-up and administration"
