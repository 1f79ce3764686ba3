import sys

from prelit_harness.command import main

sys.exit(main())
