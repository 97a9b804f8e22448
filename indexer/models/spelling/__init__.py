"""Spelling correction learned from the query log and the ads (Cucerzan & Brill, EMNLP 2004).

Training: `evidence` counts the words of the log and the ads, and `training` fits a `model` of plain arrays to them.
Correction: `speller` runs the `decoder` iteratively. In each iteration, `candidates` finds the possible corrections of
each query word, `lattice` arranges them as arcs, and `viterbi` finds the most probable paths.

Scores are log probabilities. Each word has an unchanged score, for being left as it is in the query, and a suggestion
score, for replacing another word.
"""
