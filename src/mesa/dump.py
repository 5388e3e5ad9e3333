"""Prints as JSON the rules that Mesa's nir_opt_algebraic.py builds. The argument is that file's folder."""

import importlib
import json
import os
import re
import runpy
import sys
from typing import Any
from unittest import mock


def expression(value: Any) -> Any:
    """Numbers go as text, because JSON has no NaN and no 64-bit integers."""
    if isinstance(value, tuple):
        return [expression(part) for part in value]
    return value if isinstance(value, str) else {"number": repr(value).lower()}


def is_optional(condition: str) -> bool:
    """Whether a condition in C is false for a back end that sets no option."""
    text = re.sub(r"\w+\([^()]*\)|(options|info)->\w+|\bfalse\b", "0", condition)
    text = re.sub(r"\b[A-Za-z_]\w*", "1", text)
    text = re.sub(r"!(?!=)", " 0 == ", text).replace("&&", " and ").replace("||", " or ")
    return not eval(f"({text})", {"__builtins__": {}})


def main() -> None:
    folder = sys.argv[1]
    sys.path.insert(0, folder)
    # Only the C that Mesa generates needs its template library.
    sys.modules["mako"] = sys.modules["mako.template"] = mock.MagicMock()
    record = mock.Mock()
    record.return_value.render.return_value = ""
    sys.argv = ["nir_opt_algebraic.py", "--out", os.devnull]
    with mock.patch.object(importlib.import_module("nir_algebraic"), "AlgebraicPass", record):
        runpy.run_path(os.path.join(folder, sys.argv[0]), run_name="__main__")
    rules = []
    for call in record.call_args_list:
        for number, rule in enumerate(call.args[1], 1):
            condition = " ".join(rule[2].split()) if len(rule) > 2 else "true"
            rules.append(
                {
                    "pass": call.args[0],
                    "number": number,
                    "text": f"{rule[0]!r} => {rule[1]!r}",
                    "search": expression(rule[0]),
                    "replace": expression(rule[1]),
                    "condition": condition,
                    "optional": is_optional(condition),
                    "status": rule[3].name if len(rule) > 3 else "PASS",
                }
            )
    print()
    print(json.dumps(rules))


main()
