import sys

from prelit_harness.cli.main import main

sys.exit(main())
