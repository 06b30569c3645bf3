"""What many diagnosed attempts say together: rates, labels, failure modes and training lists."""
