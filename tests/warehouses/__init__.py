"""The five warehouses in tests: three real engines and two emulators, or real accounts named by TIEOUT_TEST_*."""

import os

# Before any client is imported: none may look for a cloud's metadata service.
os.environ |= {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "NO_GCE_CHECK": "true"}
