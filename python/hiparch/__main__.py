"""`python -m hiparch` is the `hiparch` program."""

import os
import subprocess
import sys

from hiparch import binary

command = [str(binary()), *sys.argv[1:]]
# On Windows, exec would return to the shell before the program ends.
if sys.platform == "win32":
    sys.exit(subprocess.call(command))
os.execv(command[0], command)
