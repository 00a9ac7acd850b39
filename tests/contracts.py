"""A kind of contract for import-linter, whose wildcards cannot match a leading underscore."""

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """No package imports a private module of another."""

    def check(self, graph, verbose):
        roots = self.session_options["root_packages"]
        found = [
            f"{importer} -> {module}"
            for module in graph.modules
            if "._" in module and (package := module.partition(".")[0]) in roots
            for importer in graph.find_modules_that_directly_import(module)
            if importer.partition(".")[0] != package
        ]
        return ContractCheck(kept=not found, metadata={"imports": sorted(found)})

    def render_broken_contract(self, check):
        for line in check.metadata["imports"]:
            output.print_error(line)
