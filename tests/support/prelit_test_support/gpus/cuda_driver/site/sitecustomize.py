"""Prepare a child process for the test driver."""

import os
import sys

sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
__import__("cuda_driver.recording").recording.start()
