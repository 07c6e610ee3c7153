"""Reconcile: does a target agree with its source?"""
