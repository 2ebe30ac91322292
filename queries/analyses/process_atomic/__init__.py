"""The pre-check and post-check of PyPTO's ProcessAtomic pass, which is named SplitK in releases."""
