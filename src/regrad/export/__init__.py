"""Models on their way out of regrad."""

from regrad.export.interface import Blueprint, Exportable, Names, Port, blueprint_of, with_checks
from regrad.export.probe import build_at, probe, range_from_data
