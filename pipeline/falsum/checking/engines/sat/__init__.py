"""Engines on an incremental SAT solver: bounded model checking, k-induction and IC3."""
