"""Finds the stages, so that defining one in a module of `assets` is all that registers it."""

from collections.abc import Collection
from importlib import import_module
from pkgutil import iter_modules

from assets.core.stage import Stage, with_ancestors

_PHASE_PACKAGES = ("prepare", "cities", "catalogs", "evaluations", "publish")


def discover_stages(excluded_modules: Collection[str] = ()) -> list[Stage]:
    """Every stage of every phase's package, each after those that it depends on."""
    packages = [import_module(f"assets.{name}") for name in _PHASE_PACKAGES]
    modules = [
        import_module(module.name)
        for package in packages
        for module in iter_modules(package.__path__, f"{package.__name__}.")
        if module.name not in excluded_modules
    ]
    members = (member for module in modules for member in vars(module).values())
    return with_ancestors(member for member in members if isinstance(member, Stage))
