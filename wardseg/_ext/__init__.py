"""Compiled kernels, built from ext/. They trust their callers and import no other layer."""
