"""Parses and rewrites the standard library's sources, in deep stacks of Python. Its argument is how many."""
import ast
import os
import sys
from pathlib import Path

files = sorted(Path(os.__file__).parent.glob("*.py"))[: int(sys.argv[1])]
print(sum(len(ast.unparse(ast.parse(file.read_bytes()))) for file in files))
