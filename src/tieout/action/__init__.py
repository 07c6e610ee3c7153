"""The steps of ``action.yml``, in order: start, install, check, finish. They share a temporary folder.

``start`` and ``finish`` must work when tieout is not installed, so they are scripts for any Python 3 that a runner has.
"""
