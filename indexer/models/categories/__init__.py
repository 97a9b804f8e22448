"""Page classification from content, hyperlinks and the search log (Shen, Sun, Yang & Chen, WWW 2006).

`corpus` converts a site and its log to matrices. `signals` scores each page with each base model, and `stacking`
weights those scores on held-out labels. `training` builds the `model`: a label for each page, and a `classifier` for
new pages and for ads. `paper_methods` implements the paper's own methods, which only the evaluation uses.
"""
