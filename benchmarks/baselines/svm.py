"""A virtual-document SVM as a plain BeautifulSoup and scikit-learn script."""

from collections import defaultdict
from urllib.parse import urldefrag, urljoin

from bs4 import BeautifulSoup
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

CONTEXT_WORDS = 12


def classify_pages(rows):
    """Return each page's category, predicted from its text and the extended anchor text of its incoming links."""
    texts, contexts = [], defaultdict(list)
    for row in rows:
        soup = BeautifulSoup(row["html"], "lxml")
        texts.append(soup.get_text(" "))
        for link in soup.find_all("a", href=True):
            before, after = (
                str(node) if isinstance(node, str) else "" for node in (link.previous_sibling, link.next_sibling)
            )
            try:
                target = urldefrag(urljoin(row["url"], link["href"])).url
            except ValueError:
                continue
            contexts[target] += [*before.split()[-CONTEXT_WORDS:], link.get_text(" "), *after.split()[:CONTEXT_WORDS]]
    vectorize = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform
    documents = hstack([vectorize(texts), vectorize([" ".join(contexts[row["url"]]) for row in rows])], "csr")
    labelled = [n for n, row in enumerate(rows) if "category" in row]
    return LinearSVC().fit(documents[labelled], [rows[n]["category"] for n in labelled]).predict(documents)
