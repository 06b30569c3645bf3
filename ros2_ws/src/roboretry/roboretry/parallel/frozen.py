"""Imported last by the process that workers are forked from.

The collector then passes over all that was imported, so workers go on sharing its pages, and the
process ends at once.
"""

import gc

gc.freeze()
