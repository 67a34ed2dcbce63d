"""The end-to-end tests use the fixtures of sluice_sandbox, which docs/sandbox.md describes.

Each test_*.py here is one ctest test, and gets one sandbox. `support` has the helpers that need
the checkout, and importing it points the fixtures at the build under test.
"""

import support  # noqa: F401
