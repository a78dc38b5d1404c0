from graphlib import TopologicalSorter

import grimp


def test_the_package_has_no_import_cycle():
    """Imports inside functions count, and so do those that only a type checker follows."""
    graph = grimp.build_graph("tvdiff_pyg", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "tvdiff_pyg.cli.train" in [*TopologicalSorter(imports).static_order()]
