"""Makes Python import the worktree's code wherever it would import the user's checkout's.

orch puts this file on PYTHONPATH. Python runs it after the .pth files, by which
editable installs work, so it needs to know nothing of any installer.
"""

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "places"), "rb") as places:
    WORKTREE, *CHECKOUTS = os.fsdecode(places.read()).split("\0")


def below(directory, path):
    return (path + "/").startswith(directory + "/")


# A checkout may hold the pool, and an environment with Python's own library.
NOT_CODE = [os.path.dirname(WORKTREE)] + [
    prefix
    for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix))
    if not any(below(prefix.rstrip("/"), checkout) for checkout in CHECKOUTS)
]
LIBRARIES = {"site-packages", "dist-packages", "__pypackages__"}


def in_worktree(path):
    """The worktree's version of a path in the user's code, or else None."""
    path = os.path.realpath(path)
    for checkout in CHECKOUTS:
        if below(checkout, path) and not any(below(directory, path) for directory in NOT_CODE):
            rest = path[len(checkout):]
            return WORKTREE + rest if LIBRARIES.isdisjoint(rest.split("/")) else None
    return None


def redirect(spec):
    if not spec.has_location:  # built in, or a namespace package
        locations = list(spec.submodule_search_locations or ())
        if any(map(in_worktree, locations)):
            spec.submodule_search_locations = [in_worktree(path) or path for path in locations]
        return spec
    path = in_worktree(spec.origin)
    if path is None:
        return spec
    if not os.path.exists(path):
        message = "No module named %r: only your checkout has %s; if git ignores it, add it to worktrees.copy"
        raise ModuleNotFoundError(message % (spec.name, spec.origin), name=spec.name)
    return importlib.util.spec_from_file_location(spec.name, path)


class WorktreeFinder:
    """Asks the finders after it, and corrects their answer."""

    def find_spec(self, name, path=None, target=None):
        for finder in sys.meta_path[sys.meta_path.index(self) + 1:]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return redirect(spec)
        return None


def run_hidden_sitecustomize():
    """Python runs only the first sitecustomize, and the system may have one."""
    last = max(i for i, entry in enumerate(sys.path) if entry == HERE)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path[last + 1:])
    if spec is not None:
        spec = redirect(spec)
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


# The checkout's entries stay, for the package metadata that they may hold.
sys.path[:] = [path for entry in sys.path for path in (in_worktree(entry), entry) if path is not None]
sys.meta_path.insert(0, WorktreeFinder())
run_hidden_sitecustomize()
