import sys

from acorn_db.cli import main

sys.exit(main())
