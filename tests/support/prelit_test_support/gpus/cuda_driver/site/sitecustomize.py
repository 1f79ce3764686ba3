"""Prepare a child process for the test driver."""

import sys
from importlib import import_module

# The process may belong to another virtual environment, such as asv's, without these helpers.
sys.path.append(__file__.rpartition("/prelit_test_support/")[0])
import_module("prelit_test_support.gpus.cuda_driver.recording").start()
