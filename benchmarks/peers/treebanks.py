"""treebanks.py GOLD SYSTEM KEY=ROW...: rows of the UD scorer's table for two CoNLL-U files."""

import json
import sys

from udtools import udeval

table = udeval.evaluate(*(udeval.load_conllu_file(path) for path in sys.argv[1:3]))
print(json.dumps({key: table[row].f1 for key, row in (pair.split("=") for pair in sys.argv[3:])}))
