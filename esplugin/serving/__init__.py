"""The request path: match options, template parameters, search, auction and explanation."""
