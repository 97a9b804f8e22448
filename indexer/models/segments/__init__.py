"""Overlapping user segments, learned from queries and clicks (Gong et al., ICDM 2013).

`activity` reduces a log to each user's distinct interactions, and `features` converts those to a sparse matrix. One of
the `methods` finds the segments, `tagging` decides which users belong to each, and `naming` assigns stable ids; `model`
holds the result. `responses` counts each segment's clicks, and `affinities` predicts from them its lift for any ad.
"""
