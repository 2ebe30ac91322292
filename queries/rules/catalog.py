"""The built-in rule packs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.resources import files

from explorer.queries.rules.rule import Rule, parse_rule


@dataclass(frozen=True)
class RulePack:
    """A directory of built-in rules, and the programs on which they run by default."""

    name: str
    ir: str
    dialects: tuple[str, ...] = ()

    def matches_program(self, ir: str, dialects: Collection[str]) -> bool:
        """Return whether a program has this pack's IR and, if the pack lists dialects, uses one of them."""
        return ir == self.ir and (not self.dialects or any(dialect in dialects for dialect in self.dialects))


PACKS = {
    pack.name: pack
    for pack in (
        RulePack("mlir", "mlir"),
        RulePack("triton", "mlir", ("tt", "ttg", "ttng", "triton_gpu")),
        RulePack(
            "triton-ascend", "mlir", ("hivm", "hfusion", "hacc", "scope", "annotation", "ascend", "triton_ascend")
        ),
        RulePack("tir", "tir"),
        RulePack("tile", "tile"),
    )
}


@cache
def load_pack_rules(pack_name: str) -> tuple[Rule, ...]:
    """Return the rules of a built-in pack, sorted by id."""
    package = f"explorer.queries.rules.packs.{pack_name.replace('-', '_')}"
    # `Rule.file` is part of the JSON output, where it has the form queries/rules/packs/PACK/FILE.
    display_directory = package.removeprefix("explorer.").replace(".", "/")
    rules = []
    for file in files(package).iterdir():
        stem, _, suffix = file.name.partition(".")
        if stem.startswith("_"):
            continue
        display_path = f"{display_directory}/{file.name}"
        if suffix == "cypher":
            rules.append(parse_rule(file.read_text(encoding="utf-8"), display_path, stem))
        elif suffix == "py":
            rules.append(_import_python_rule(package, stem, display_path))
    pack_rules = (replace(rule, pack=pack_name, ir=PACKS[pack_name].ir) for rule in rules)
    return tuple(sorted(pack_rules, key=lambda rule: rule.id))


def load_builtin_rules() -> list[Rule]:
    """Return the rules of every built-in pack, in the order of `PACKS`."""
    return [rule for pack_name in PACKS for rule in load_pack_rules(pack_name)]


def _import_python_rule(package: str, module_name: str, display_path: str) -> Rule:
    """Import a module with `HEADER`, `find_violations`, and optionally `PARAMETERS` and `select_stages`."""
    module = import_module(f"{package}.{module_name}")
    header = "".join(f"// {line}\n" for line in module.HEADER.splitlines())
    return replace(
        parse_rule(header, display_path, module_name),
        cypher=None,
        check=module.find_violations,
        parameters=getattr(module, "PARAMETERS", ()),
        stages=getattr(module, "select_stages", None),
    )
